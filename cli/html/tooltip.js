// The one tooltip. Its content is [title, {label: text}], and a label with no text is left out.

const tooltip = html("div", { id: "tooltip", role: "tooltip", hidden: "" });

function hideTooltip() {
  tooltip.hidden = true;
}

function showTooltip({ clientX, clientY }, [title, facts = {}]) {
  const lines = Object.entries(facts).map(
    ([label, text]) => text && [html("dt", {}, label), html("dd", { class: "number" }, text)],
  );
  replace(tooltip, html("b", {}, title), html("dl", {}, lines));
  Object.assign(tooltip.style, { left: 0, top: 0 }); // so that it is measured with all the room
  tooltip.hidden = false;

  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = clientY + 16 + height < innerHeight;
  const rightmost = document.documentElement.clientWidth - width - 8;
  tooltip.style.left = `${Math.max(8, Math.min(clientX + 12, rightmost))}px`;
  tooltip.style.top = `${fitsBelow ? clientY + 16 : Math.max(8, clientY - height - 8)}px`;
}

// Attributes that give an element a tooltip.
const explained = (content) => ({
  pointermove: (event) => showTooltip(event, content()),
  pointerleave: hideTooltip,
});

addEventListener("scroll", hideTooltip, true);

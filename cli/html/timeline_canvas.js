// Draws one timeline. The view is {from, until, test}: the times shown, and the search or null.

const NARROWEST_LABEL = 28;

function canvasTheme() {
  const style = getComputedStyle(document.body);
  const names = ["ink", "muted", "line", "wash", "match", "wide-span", "narrow-span"];
  const entries = names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return { ...Object.fromEntries(entries), font: `11px ${style.fontFamily}` };
}

function drawSpanLabel(pen, text, left, top, width) {
  pen.save();
  pen.beginPath();
  pen.rect(left, top, width - 3, LANE);
  pen.clip();
  pen.fillText(text, left + 4, top + LANE - 5.5);
  pen.restore();
}

function drawLane(pen, theme, lane, top, x, view) {
  let drawnUntil = -1;
  for (const span of lane) {
    if (span.end < view.from || span.start > view.until) continue;
    const left = x(Math.max(span.start, view.from));
    const width = x(Math.min(span.end, view.until)) - left;
    const isMatch = view.test && nameMatches(span.name, view.test);
    if (left + width < drawnUntil && !isMatch) continue; // its pixel is painted already

    const drawnWidth = width > 4 ? width - 1 : Math.max(width, 1);
    drawnUntil = left + drawnWidth;
    pen.globalAlpha = (view.test ? isMatch : !span.isForeign) ? 1 : 0.4;
    const lightness = theme[width > NARROWEST_LABEL ? "wide-span" : "narrow-span"];
    pen.fillStyle = isMatch ? theme.match : spanColour(span.kind, span.name, lightness);
    pen.fillRect(left, top, drawnWidth, LANE - 1);
    pen.fillStyle = theme.ink;
    if (width > NARROWEST_LABEL) drawSpanLabel(pen, shortName(span.name), left, top, width);
  }
  pen.globalAlpha = 1;
}

// `step` may be null. The time outside it is shaded.
function drawTimeline(canvas, { tracks, height }, step, view) {
  const width = canvas.clientWidth;
  const theme = canvasTheme();
  const x = linearScale(view.from, view.until, 0, width, width / 90);
  const pen = canvas.getContext("2d");

  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = theme.font;

  if (step) {
    const [start, end] = [0, step.dur_ns].map((time) => Math.min(width, Math.max(0, x(time))));
    pen.fillStyle = theme.wash;
    pen.fillRect(0, AXIS_HEIGHT, start, height);
    pen.fillRect(end, AXIS_HEIGHT, width - end, height);
  }
  for (const tick of x.ticks) {
    const label = formatMoment(tick);
    pen.fillStyle = theme.line;
    pen.fillRect(Math.round(x(tick)), 4, 1, height);
    pen.fillStyle = theme.muted;
    if (x(tick) + 5 + pen.measureText(label).width < width) pen.fillText(label, x(tick) + 5, 14);
  }
  for (const { top, lanes } of tracks) {
    pen.fillStyle = theme.line;
    pen.fillRect(0, top, width, 1);
    lanes.forEach((lane, i) => drawLane(pen, theme, lane, top + TRACK_PADDING + i * LANE, x, view));
  }
}

// node checks.mjs CHECK PAGE: uses a page as a person would. in_chromium.c makes the traces.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { withPage } from "./browser.mjs";

const opNames = (page) => page.texts("#ops td.name");
const statusOf = async (page, section) => (await page.texts(`#${section} [role=status]`))[0];

async function sortsAndSearchesTables(page) {
  assert.deepEqual(await opNames(page), [
    "lock",
    "aten::mm",
    "backward",
    "forward",
    "cudaLaunchKernel",
  ]);
  await page.click("#ops th button", "Total");
  assert.deepEqual(await opNames(page), [
    "forward",
    "lock",
    "aten::mm",
    "backward",
    "cudaLaunchKernel",
  ]);
  await page.click("#ops th button", "Total");
  assert.equal((await opNames(page))[0], "cudaLaunchKernel");
  await page.click("#ops th button", "Span");
  assert.equal((await opNames(page))[0], "aten::mm");

  await page.type("#ops input", "WARD");
  assert.deepEqual(await opNames(page), ["backward", "forward"]);
  await page.click("#ops .tabs button", "Kernels");
  assert.deepEqual(await page.texts("#ops .note"), ["Nothing matches."]);
  await page.type("#ops input", "gemm");
  assert.deepEqual(await opNames(page), ["ns::gemm(float*, int)"]);
}

async function zoomsAndSearchesTheFlameGraph(page) {
  const widthOf = async (name) => (await page.find(".flame > div", name)).width;

  await page.type("#flame input", "lock");
  assert.deepEqual(await page.texts(".flame > .match"), ["lock"]);
  assert.equal(await statusOf(page, "flame"), "3.29 ms matches: 56.3%");
  await page.click(".flame > div", "lock");
  assert.deepEqual(await page.texts(".flame > div"), ["Host", "forward", "lock"]);
  assert.equal(await widthOf("lock"), await widthOf("Host"));
  await page.click("#flame button", "Reset");
  assert.ok((await widthOf("lock")) < (await widthOf("forward")));
}

async function zoomsAndPansTheTimeline(page) {
  // In the second lane of the thread, which lies below the stream.
  const pointAt = async (share) => {
    const { left, top, width } = await page.find("#timeline canvas");
    return { x: left + share * width, y: top + 79 };
  };
  const nameAt = async (share) => page.tooltipAt(await pointAt(share));

  assert.equal(await statusOf(page, "timeline"), "Showing 4.00 ms");
  assert.equal(await nameAt(0.5), "lock");
  await page.click("#timeline button", "Zoom in");
  assert.equal(await statusOf(page, "timeline"), "Showing 2.00 ms");
  assert.equal(await nameAt(0.1), "lock");

  const [from, to] = [await pointAt(0.1), await pointAt(0.9)];
  await page.mouse("mousePressed", from, { button: "left", clickCount: 1 });
  await page.mouse("mouseMoved", to, { button: "left" });
  await page.mouse("mouseReleased", to, { button: "left" });
  assert.equal(await nameAt(0.1), "aten::mm");

  await page.clickAt(from, 2);
  assert.equal(await statusOf(page, "timeline"), "Showing 440 µs");
  await page.mouse("mouseWheel", from, { deltaX: 0, deltaY: -200, modifiers: 2 });
  assert.equal(await statusOf(page, "timeline"), "Showing 220 µs");
  await page.click("#timeline button", "Reset");
  await page.type("#timeline input", "gemm");
  assert.equal(await statusOf(page, "timeline"), "Showing 4.00 ms; 2 spans found");
}

const checks = {
  async controls(page) {
    assert.deepEqual(await page.texts("#timeline h3"), [
      "Slowest step (18014398509481985): 4.00 ms",
      "Median step (18014398509481984): 1.00 ms",
    ]);
    assert.equal((await page.texts("#slowest td.name"))[0], "lock");
    assert.equal(await page.tooltipAt(await page.find("#roofline .dot")), "aten::mm");
    assert.equal((await page.texts("#counters .band")).length, 1);
    await sortsAndSearchesTables(page);
    await zoomsAndSearchesTheFlameGraph(page);
    await zoomsAndPansTheTimeline(page);
  },

  async markup(page) {
    const names = [
      "</script><script>alert(1)</script>",
      "<!--<script>",
      "\"'><img src=x onerror=alert(2)>",
      "&lt;b&gt; \\u003c ${alert(3)} `\u2028",
      "@SCRIPT@ </style> ]]> -->",
      "__proto__",
    ];
    const places = [
      "#ops td",
      "#slowest td",
      "#gpu td",
      "#roofline td",
      "#counters h3",
      ".flame > div",
    ];
    for (const place of places) {
      const shown = (await page.texts(place)).join("\n");
      for (const name of names) assert.ok(shown.includes(name), `${place} lacks ${name}`);
    }
    assert.deepEqual(await page.texts("h1"), [names[2]]);
    assert.ok((await page.texts(".track")).some((label) => label.startsWith(names[0])));
    assert.equal(await page.tooltipAt(await page.find("#ops td", names[2])), names[2]);
    assert.equal(await page.run(() => document.querySelectorAll("script, style, img").length), 3);
  },

  async sparse(page) {
    assert.match((await page.texts(".caveats"))[0], /^Incomplete: /);
    assert.deepEqual(await page.texts("h2"), ["Findings", "Timeline", "Ops", "Flame graph"]);
    assert.deepEqual(await page.texts("#timeline h3"), ["The whole capture"]);
  },

  async a100(page) {
    assert.ok((await page.texts(".track")).includes("GPU 0 stream 7"));
    await page.click("#ops .tabs button", "Kernels");
    await page.type("#ops input", "vectorized_elementwise_kernel");
    const full = await page.tooltipAt(await page.find("#ops td.name"));
    assert.ok((await opNames(page))[0].length <= 80 && full.startsWith("void at::native::"), full);

    await page.resize(360);
    assert.ok(await page.run(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async crowded(page) {
    for (const section of ["slowest", "timeline", "gpu", "ops", "flame", "roofline", "counters"])
      assert.match(
        (await page.texts(`#${section}`))[0],
        /Left out to keep the page small/,
        section,
      );
  },
};

const [check, path] = process.argv.slice(2);
await withPage(async (page) => {
  await page.open(path);
  assert.deepEqual(page.troubles, []);
  assert.doesNotMatch((await page.texts("main"))[0], /NaN|undefined|Infinity|\[object/);
  await checks[check](page);
  assert.deepEqual(page.troubles, []);
  assert.deepEqual(page.requests, [pathToFileURL(path).href]);
});

// Headless Chromium, driven through its DevTools pipe. It opens no port and resolves no host.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

function startChromium(profile) {
  const flags = [
    "--headless",
    "--remote-debugging-pipe",
    `--user-data-dir=${profile}`,
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
  ];
  return spawn("chromium", flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
}

// Returns send(method, params, sessionId). Messages are JSON, each ended by a zero byte.
function connect(chromium, onEvent) {
  const waiting = new Map();
  let unread = "";
  let lastId = 0;

  chromium.stdio[4].setEncoding("utf8").on("data", (chunk) => {
    const messages = (unread + chunk).split("\0");
    unread = messages.pop();
    for (const message of messages.map((text) => JSON.parse(text))) {
      if (message.error) waiting.get(message.id).reject(new Error(message.error.message));
      else if (message.id) waiting.get(message.id).resolve(message.result);
      else onEvent(message);
    }
  });
  return (method, params = {}, sessionId = undefined) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      chromium.stdio[3].write(`${JSON.stringify({ id: lastId, method, params, sessionId })}\0`);
    });
}

const SIGNS_OF_TROUBLE = [
  "Runtime.exceptionThrown",
  "Runtime.consoleAPICalled",
  "Log.entryAdded",
  "Page.javascriptDialogOpening",
];

class Page {
  troubles = [];
  requests = [];

  onEvent({ method, params }) {
    if (SIGNS_OF_TROUBLE.includes(method)) this.troubles.push(JSON.stringify(params));
    if (method === "Network.requestWillBeSent") this.requests.push(params.request.url);
    if (method === "Page.loadEventFired") this.onLoad?.();
  }

  async open(path) {
    const loaded = new Promise((resolve) => (this.onLoad = resolve));
    await this.send("Page.navigate", { url: pathToFileURL(path).href });
    await loaded;
    await this.settle();
  }

  // Runs `action` in the page, and returns its result.
  async run(action, ...args) {
    const expression = `(${action})(...${JSON.stringify(args)})`;
    const reply = await this.send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (reply.exceptionDetails) throw new Error(`${reply.result.description}\nwith ${args}`);
    return reply.result.value;
  }

  // A chart is drawn in the frame after the one that gave it its width.
  settle() {
    return this.run(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    });
  }

  async resize(width, height = 900, deviceScaleFactor = 1) {
    await this.send("Emulation.setDeviceMetricsOverride", {
      width,
      height,
      deviceScaleFactor,
      mobile: false,
    });
    await this.settle();
  }

  // Of the elements that can be seen.
  texts(selector) {
    return this.run(
      (all) =>
        [...document.querySelectorAll(all)]
          .filter((node) => node.checkVisibility())
          .map((node) => node.textContent.replaceAll("\u00a0", " ")),
      selector,
    );
  }

  // Scrolls to the first visible element that has `text`, and returns where it is.
  async find(selector, text = "") {
    const box = await this.run(
      (all, part) => {
        const nodes = [...document.querySelectorAll(all)];
        const node = nodes.find(
          (each) => each.checkVisibility() && each.textContent.includes(part),
        );
        node.scrollIntoView({ block: "center" });
        return node.getBoundingClientRect().toJSON();
      },
      selector,
      text,
    );
    await this.settle();
    return { ...box, x: box.left + box.width / 2, y: box.top + box.height / 2 };
  }

  async mouse(type, { x, y }, more = {}) {
    await this.send("Input.dispatchMouseEvent", { type, x, y, ...more });
    await this.settle();
  }

  async clickAt(point, clickCount = 1) {
    for (const type of ["mousePressed", "mouseReleased"])
      await this.mouse(type, point, { button: "left", clickCount });
  }

  async click(selector, text) {
    await this.clickAt(await this.find(selector, text));
  }

  async type(selector, text) {
    await this.clickAt(await this.find(selector), 3);
    await this.send("Input.insertText", { text });
  }

  async tooltipAt(point) {
    await this.mouse("mouseMoved", point);
    return (await this.texts("#tooltip b"))[0];
  }
}

export async function withPage(use) {
  const profile = mkdtempSync(join(tmpdir(), "tapline-chromium-"));
  const chromium = startChromium(profile);
  const exited = once(chromium, "exit");
  const page = new Page();
  const send = connect(chromium, (event) => page.onEvent(event));

  try {
    const { targetId } = await send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
    page.send = (method, params) => send(method, params, sessionId);
    for (const domain of ["Runtime", "Log", "Page", "Network"]) await page.send(`${domain}.enable`);
    await page.resize(1280);
    await use(page);
  } finally {
    send("Browser.close");
    await exited;
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  }
}

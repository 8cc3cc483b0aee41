// Keeps the page current. The server renders and escapes everything; this only swaps it in.
const SECONDS_BETWEEN_LOOKS = 2;
let version = "";

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const details of document.querySelectorAll("details[id]")) {
    fresh.getElementById(details.id)?.toggleAttribute("open", details.open);
  }
  document.title = fresh.title;
  for (const part of ["header.bar", "main"]) {
    update(document.querySelector(part), fresh.querySelector(part));
  }
}

// Only what differs is replaced, so that focus and scrolling survive elsewhere.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const sameShape = old.cloneNode().isEqualNode(fresh.cloneNode())
    && old.childNodes.length === fresh.childNodes.length;
  if (!sameShape) return old.replaceWith(fresh);
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, index) => update(child, children[index]));
}

async function look() {
  let reached = true;
  try {
    const response = await fetch(location.pathname, { headers: { "If-None-Match": version } });
    if (response.ok) {
      show(await response.text());
      version = response.headers.get("ETag");
    }
    reached = response.ok || response.status === 304;
  } catch {
    reached = false;
  }
  document.getElementById("offline").hidden = reached;
}

async function keepLooking() {
  if (!document.hidden) await look();
  setTimeout(keepLooking, SECONDS_BETWEEN_LOOKS * 1000);
}

setTimeout(keepLooking, SECONDS_BETWEEN_LOOKS * 1000);

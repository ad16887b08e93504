// Users' text only ever reaches a page as text nodes and values, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(message, failed = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("failed", failed);
}

/** A GET, or a POST of an object or a form. A refusal is thrown with the server's own words. */
export async function call(path, body, options = {}) {
  const isForm = body instanceof FormData;
  const headers = body && !isForm ? { "Content-Type": "application/json" } : {};
  const sent = body && { method: "POST", headers, body: isForm ? body : JSON.stringify(body) };
  const response = await fetch(path, { ...sent, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const ask = async (...request) => (await call(...request)).json();

/** An event handler whose failures are shown. */
export const reporting = (handler) => async (event) => {
  try {
    await handler(event);
  } catch (error) {
    if (error.name !== "AbortError") say(error.message, true);
  }
};

/** Makes a group of words one stop for Tab, with the arrow keys moving inside it. */
export function rove(container, selector) {
  container.addEventListener("keydown", (event) => {
    const words = [...container.querySelectorAll(selector)];
    const here = words.indexOf(event.target);
    if (here < 0) return;
    const forward = getComputedStyle(event.target.parentElement).direction === "rtl" ? -1 : 1;
    const steps = { ArrowRight: here + forward, ArrowLeft: here - forward, Home: 0, End: words.length - 1 };
    if (!words[steps[event.key]]) return;
    event.preventDefault();
    words[steps[event.key]].focus();
  });
  container.addEventListener("focusin", (event) => {
    if (!event.target.matches(selector)) return;
    for (const word of container.querySelectorAll(`${selector}[tabindex="0"]`)) word.tabIndex = -1;
    event.target.tabIndex = 0;
  });
}

// Talking to the server. Every failure becomes a Problem with words for the user.

export class Problem extends Error {
  constructor({ error, fields = {} }, status = 0) {
    super(error);
    Object.assign(this, { fields, status });
  }
}

export async function send(url, options = {}) {
  let answer;
  try {
    answer = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Problem({ error: "The server does not answer. Is `lenswright serve` still running?" });
  }
  if (!answer.ok) throw new Problem(await answer.json(), answer.status);
  return answer;
}

export const get = async (url, signal) => (await send(url, { signal })).json();

export async function post(url, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Save what a link points to. Left to the browser, a refusal would be saved or lost unseen. */
export async function download(url) {
  const answer = await send(url);
  const name = answer.headers.get("Content-Disposition").split("''")[1];
  const href = URL.createObjectURL(await answer.blob());
  element("a", { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The server's URLs. They are relative to the page, so a proxy's prefix works, and carry the page's token.

export const pageOptions = new URLSearchParams(location.search);

export function endpoint(path, options = {}) {
  const url = new URL(path, location.href);
  const parameters = Object.entries({ token: pageOptions.get("token"), ...options });
  url.search = new URLSearchParams(parameters.filter(([, value]) => value !== null));
  return url;
}

export function openSocket(path, options) {
  return new WebSocket(endpoint(path, options).href.replace(/^http/, "ws"));
}

// Every session that the server knows, kept up to date over a socket that reconnects by itself.

import { openSocket } from "./endpoints.js";
import { Session } from "./session.js";

const MAX_FINISHED = 200,
  FIRST_RETRY_MS = 250,
  LAST_RETRY_MS = 4000;

export class Feed {
  sessions = new Map();
  // "connecting", "connected", "reconnecting", or "refused" when the page's token no longer holds.
  state = "connecting";
  #retryMs = FIRST_RETRY_MS;

  constructor(options = {}) {
    this.options = { history: true, ...options };
    this.#connect();
  }

  #connect() {
    const socket = openSocket("v1/events", this.options);
    // The history is gathered aside, so that what is shown stays until it is complete.
    const sessions = new Map();
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type !== "caught_up") return route(event, sessions);
      Object.assign(this, { sessions, state: "connected" });
      this.#retryMs = FIRST_RETRY_MS;
    };
    socket.onclose = async () => {
      if (this.state !== "refused") this.state = "reconnecting";
      // A socket does not tell why it was refused.
      const reply = await fetch(location.href, { method: "HEAD", signal: AbortSignal.timeout(LAST_RETRY_MS) }).catch(
        () => null,
      );
      this.state = reply?.status === 401 ? "refused" : "reconnecting";
      setTimeout(() => this.#connect(), this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
    };
  }
}

function route(event, sessions) {
  if (typeof event.session !== "string") return;
  if (event.type === "status" && event.seq === 0) sessions.delete(event.session);
  if (!sessions.has(event.session)) {
    const finished = [...sessions.values()].filter((session) => !session.running);
    for (const session of finished.slice(0, -MAX_FINISHED)) sessions.delete(session.id);
    sessions.set(event.session, new Session(event));
  }
  sessions.get(event.session).take(event);
}

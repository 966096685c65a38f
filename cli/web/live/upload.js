// A file as a session on the server.

import { endpoint } from "./endpoints.js";

// Resolves once the file is analysed, or rejects with a message to show. Its events arrive through the feed.
export async function sendFile(file, onSession) {
  const lost = () => {
    throw new Error("the server did not take it. It may be too large, or the connection was lost");
  };
  const reply = await fetch(endpoint("v1/analyse", { source: file.name }), { method: "POST", body: file }).catch(lost);
  if (!reply.ok) throw new Error((await reply.text()).trim());
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "",
    last = null;
  for (let part; !(part = await reader.read().catch(lost)).done;) {
    const lines = (unfinished + part.value).split("\n");
    unfinished = lines.pop();
    if (lines.length && last === null) onSession(JSON.parse(lines[0]).session);
    last = lines.at(-1) ?? last;
  }
  const event = JSON.parse(unfinished || last);
  if (event?.type === "error") throw new Error(event.message);
}

// Enrol, identify, verify and erase: node client.mjs URL FIRST_IMAGE SECOND_IMAGE
import { readFileSync } from "node:fs";

const [url, first, second] = process.argv.slice(2);

async function call(route, id, ...paths) {
  const body = new FormData();
  if (id !== null) body.append("id", id);
  for (const path of paths) body.append("image", new Blob([readFileSync(path)]), "eye");
  const headers = { Authorization: `Bearer ${process.env.FASTIRIS_TOKEN}` };
  const response = await fetch(`${url}/${route}`, { method: "POST", headers, body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.hint ?? answer.detail);
  console.log(JSON.stringify(answer));
}

await call("enroll", "ada", first);
await call("identify", null, second);
await call("verify", "ada", second);
await call("remove", "ada");

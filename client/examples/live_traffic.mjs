// node client/examples/live_traffic.mjs [URL]
import { createHash } from "node:crypto";

const url = process.argv[2] ?? "http://127.0.0.1:8000";
const accepted = { small: 0.55, medium: 0.7, large: 0.62 };
const arms = Object.fromEntries(Object.keys(accepted).map((name) => [name, { pulls: 0, reward: 0 }]));
const uniform = (text) => Number(createHash("sha256").update(text).digest().readBigUInt64BE() >> 11n) / 2 ** 53;

let chances;
for (let request = 0; request < 2000; request++) {
  if (request % 25 === 0) {
    const body = JSON.stringify({ strategy: { algorithm: "thompson" }, arms });
    const reply = await fetch(`${url}/v1/bandit`, { method: "POST", body });
    if (!reply.ok) throw new Error((await reply.json()).detail);
    chances = (await reply.json()).probabilities;
  }
  const u = uniform(`7:request-${request}`);
  const possible = Object.keys(chances).filter((name) => chances[name] > 0).sort();
  let running = 0;
  const arm = possible.find((name) => (running += chances[name]) > u) ?? possible.at(-1);
  arms[arm].pulls += 1;
  arms[arm].reward += uniform(`user-${request}`) < accepted[arm] ? 1 : 0;
}
console.log(JSON.stringify(arms));

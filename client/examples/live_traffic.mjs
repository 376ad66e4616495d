// The three days of live_traffic.py, with the log and the sums in memory: node client/examples/live_traffic.mjs [URL]
import { createHash } from "node:crypto";

const url = process.argv[2] ?? "http://127.0.0.1:8000";
const [seed, floor, requestsAnHour] = [7, 0.02, 600];
// How often each model's answer is accepted, which the router does not know.
const days = [
  { accepted: { small: 0.55, medium: 0.7, large: 0.62 } },
  { accepted: { small: 0.55, medium: 0.4, large: 0.62, canary: 0.8 }, caps: { canary: 0.1 } },
  { accepted: { medium: 0.4, large: 0.62, canary: 0.8 } },
];

async function post(path, body) {
  const key = process.env.HORIZONLESS_API_KEY;
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply.json();
}

const uniform = (text) => Number(createHash("sha256").update(text).digest().readBigUInt64BE() >> 11n) / 2 ** 53;

// As the service sorts. JavaScript's own order, by UTF-16 units, differs for emoji.
const byCodePoint = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

function draw(chances, request) {
  const possible = Object.keys(chances).filter((name) => chances[name] > 0).sort(byCodePoint);
  const u = uniform(`${seed}:${request}`);
  let running = 0;
  return possible.find((name) => (running += chances[name]) > u) ?? possible.at(-1);
}

// `hours` has the logged requests of each hour whose rewards have had their time to come.
async function refresh(hours, models, caps) {
  const sums = (model, of) => hours.map((rows) => rows.reduce((sum, row) => sum + (row.arm === model ? of(row) : 0), 0));
  const arm = (model) => ({
    pulls: sums(model, () => 1),
    reward: sums(model, (row) => row.reward),
    squares: sums(model, (row) => row.reward ** 2),
  });
  const arms = Object.fromEntries(models.map((model) => [model, arm(model)]));
  return (await post("/v1/bandit", { strategy: { algorithm: "tracking" }, arms, caps, floor })).probabilities;
}

const log = [];
for (const { accepted, caps } of days) {
  const served = Object.fromEntries(Object.keys(accepted).map((model) => [model, 0]));
  for (let hour = 0; hour < 24; hour++) {
    const chances = await refresh(log.slice(0, -1), Object.keys(accepted), caps);
    const rows = Array.from({ length: requestsAnHour }, (_, count) => {
      const request = `request-${log.length}-${count}`;
      const arm = draw(chances, request);
      served[arm] += 1;
      return { arm, probability: chances[arm], reward: uniform(`user:${request}`) < accepted[arm] ? 1 : 0 };
    });
    log.push(rows);
  }
  console.log(JSON.stringify(served));
}

const lastDay = log.slice(-24).flat();
const { policies } = await post("/v1/evaluate", {
  actions: lastDay.map((row) => row.arm),
  probabilities: lastDay.map((row) => row.probability),
  rewards: lastDay.map((row) => row.reward),
  floor,
  policies: Object.fromEntries(Object.keys(days.at(-1).accepted).map((model) => [model, { [model]: 1 }])),
});
console.log(JSON.stringify(policies));

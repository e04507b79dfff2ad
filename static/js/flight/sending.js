// Sends a flight's files: first what tags the clips, then the clips, a few at a time.
import { call, sendBody } from "../api.js";
import { element } from "../elements.js";
import { fingerprint, sorted } from "../picking.js";
import { holdPage, pause, UNREADABLE, upload } from "../resumable.js";

const AT_ONCE = 3;

const someOf = (names) =>
  names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");

async function inTurn(items, work) {
  const waiting = [...items];
  const worker = async () => {
    while (waiting.length) await work(waiting.shift());
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

export class Sender {
  /** The chosen files by clip, so that the page can show them before they have arrived. */
  files = new Map();
  busy = 0;
  /** While manifests and telemetry are on their way, the proposals are still changing. */
  tagging = 0;
  #queue = Promise.resolve();
  #underWay = new Set();

  constructor(flightId, { note, changed, link }) {
    Object.assign(this, { flightId, note, changed, link, api: `/api/v1/flights/${flightId}` });
  }

  async add(picked) {
    this.#count(+1);
    try {
      this.tagging++;
      const clips = await this.#describe(await sorted(picked)).finally(() => this.tagging--);
      this.changed();
      const wanted = clips.filter(({ clip_id: id, is_wanted: isWanted }) => {
        return isWanted && !this.#underWay.has(id) && this.#underWay.add(id);
      });
      await (this.#queue = this.#queue.then(() => inTurn(wanted, (clip) => this.#clip(clip))));
    } catch (error) {
      this.note(error.message);
    }
    this.#count(-1);
  }

  #count(step) {
    this.busy += step;
    (this.busy ? addEventListener : removeEventListener)("beforeunload", holdPage);
    this.link(this.busy ? "sending" : null);
    this.changed();
  }

  /** Tries until the server answers. */
  async #patiently(request) {
    for (let failures = 0; ; failures++) {
      try {
        const answer = await request();
        this.link("sending");
        return answer;
      } catch (refusal) {
        if (refusal.status && ![408, 502, 503, 504].includes(refusal.status)) throw refusal;
        this.link("lost");
        await pause(failures);
      }
    }
  }

  async #describe({ recordings, telemetry, manifests, others }) {
    if (others.length) {
      const names = others.map(({ file }) => file.name);
      this.note(`Left out, as neither video nor current: ${someOf(names)}.`, "");
    }
    await inTurn(recordings, async (each) => {
      each.fingerprint = await fingerprint(each.file).catch(() => null);
      if (!each.fingerprint) this.note(`${each.path}: ${UNREADABLE}`);
    });
    const readable = recordings.filter((each) => each.fingerprint);
    const files = readable.map(({ file, path, fingerprint }) => ({
      filename: path.slice(-255),
      size_bytes: file.size,
      fingerprint,
    }));
    const answers = await this.#patiently(() => call(`${this.api}/clips`, "POST", { files }));
    const clips = readable.map((each, at) => ({ ...each, ...answers[at] }));
    clips.forEach((clip) => this.files.set(clip.clip_id, clip.file));
    this.changed();
    for (const manifest of manifests) await this.#manifest(manifest, {});
    const known = new Set(await this.#patiently(() => call(`${this.api}/telemetry`)));
    const warned = new Map();
    await inTurn(telemetry, async ({ file, path }) => {
      const filename = path.slice(-255);
      if (known.has(filename.replace(/\.srt$/i, "").toLowerCase())) return;
      const sent = this.#patiently(() => sendBody(`${this.api}/telemetry`, { filename }, file));
      const read = await sent.catch((refusal) => void this.note(`${path}: ${refusal.message}`));
      if (read?.warning) warned.set(read.warning, [...(warned.get(read.warning) ?? []), path]);
    });
    for (const [warning, paths] of warned) this.note(`${someOf(paths)}: ${warning}`);
    return clips;
  }

  async #manifest(manifest, query) {
    try {
      const read = await this.#patiently(() => sendBody(`${this.api}/manifest`, query, manifest.file));
      const remarks = { "lists files that are not here": read.unmatched, "has columns that were not used": read.ignored_columns };
      for (const [remark, names] of Object.entries(remarks)) {
        if (names.length) this.note(`${manifest.path} ${remark}: ${someOf(names)}.`, "warn");
      }
      this.changed();
    } catch (refusal) {
      const rows = refusal.errors.map((e) => `Row ${e.row}, ${e.field}: ${e.message}`);
      const shown = this.note(`${manifest.path} was not used. ${rows.length ? "" : refusal.message}`);
      shown.append(element("ul", {}, ...rows.map((row) => element("li", {}, row))));
      if (!rows.some((row) => row.includes("day first or month first"))) return;
      for (const [order, label] of [["dmy", "Day first"], ["mdy", "Month first"]]) {
        const onclick = () => (shown.remove(), this.#manifest(manifest, { date_order: order }));
        shown.append(element("button", { onclick }, label), " ");
      }
    }
  }

  async #clip(clip) {
    const { file, path, fingerprint } = clip;
    try {
      await upload(file, {
        url: clip.upload_url,
        metadata: { flight_id: this.flightId, filename: path.slice(-255), fingerprint },
        onLink: (isUp) => this.link(isUp ? "sending" : "lost"),
      });
    } catch (refusal) {
      this.note(`${path}: ${refusal.message}`);
    }
    this.#underWay.delete(clip.clip_id);
  }
}

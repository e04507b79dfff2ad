// What a crew chose or dropped, sorted into recordings, telemetry and manifests.

const NOT_RECORDINGS =
  /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)|\.(jpe?g|png|dng|tiff?|heic|thm|lrf|lrv|xml|moi|pgi|cpi|mpl|bdm|mrk|nav|obs|tdms_index|hdr|inf|pdf|docx?|kml|kmz)$/i;
const FILE_COLUMN = /(^|[,;\t])[ "]*(file ?_?(name)?|clip|video)[ "]*[,;\t]/im;
const SAMPLE_BYTES = 1 << 16;

const stemOf = (path) => path.replace(/\.[^./]*$/, "").toLowerCase();

export const chosen = (input) =>
  [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    // A folder is listed a hundred entries at a time.
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found;
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
}

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(walk))).flat() : chosen(transfer);
}

/** Joins each COMTRADE header to its data, as the standard's own single file: no copy is made. */
export async function joinComtrade(picked) {
  const joined = new Set(picked);
  for (const header of picked.filter(({ path }) => /\.cfg$/i.test(path))) {
    const data = picked.find(({ path }) => path.toLowerCase() === `${stemOf(header.path)}.dat`);
    if (!data) continue;
    const type = (await header.file.text()).match(/^\s*(ASCII|BINARY32|BINARY|FLOAT32)\s*$/im)?.[1];
    const size = /ascii/i.test(type ?? "ascii") ? "ASCII" : `${type}: ${data.file.size}`;
    const parts = ["--- file type: CFG ---\r\n", header.file];
    parts.push(`\r\n--- file type: DAT ${size} ---\r\n`, data.file);
    const path = header.path.replace(/cfg$/i, "cff");
    [header, data].forEach((each) => joined.delete(each));
    joined.add({ path, file: new File(parts, path.split("/").pop()) });
  }
  return [...joined];
}

async function isManifest({ file, path }) {
  if (/manifest[^/]*\.(xlsx|csv|tsv|txt)$/i.test(path)) return true;
  if (!/\.(csv|tsv|txt)$/i.test(path)) return false;
  const lines = (await file.slice(0, 4096).text()).split(/[\r\n]/);
  return lines.some((line) => FILE_COLUMN.test(`${line},`) && /\b(tower|string)/i.test(line));
}

export async function sorted(picked) {
  const kinds = { recordings: [], telemetry: [], manifests: [], others: [] };
  for (const each of await joinComtrade(picked)) {
    if (NOT_RECORDINGS.test(each.path)) kinds.others.push(each);
    else if (/\.srt$/i.test(each.path)) kinds.telemetry.push(each);
    else kinds[(await isManifest(each)) ? "manifests" : "recordings"].push(each);
  }
  kinds.recordings.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  return kinds;
}

/** Tells a file from another of its name and size. FNV-1a, since plain HTTP has no SubtleCrypto. */
export async function fingerprint(file) {
  const hashes = [0, 0.5, 1].map(async (share) => {
    const start = Math.max(Math.floor(share * (file.size - SAMPLE_BYTES)), 0);
    const bytes = new Uint8Array(await file.slice(start, start + SAMPLE_BYTES).arrayBuffer());
    let hash = 0x811c9dc5;
    for (const byte of bytes) hash = Math.imul(hash ^ byte, 0x01000193);
    return (hash >>> 0).toString(36);
  });
  return (await Promise.all(hashes)).join("-");
}

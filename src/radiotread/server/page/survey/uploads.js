// Sending recordings and tables, and taking them back.

import { call, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { change, state } from "../core/state.js";
import { badge, button, buttons, card, fileButton, list, note, row } from "../core/widgets.js";
import { count, joined, moment, number, sentence } from "../core/words.js";
import { deleteData } from "../maintain/deleting.js";
import { inThePagesWords, readingOptions, readingOptionsFields } from "./reading.js";

const DAMAGE = /damaged|cut short/;
let batch = null; // the files chosen last, and the receipt or refusal of each that was sent

export function uploadsCard() {
  const uploads = state.data.uploads?.uploads ?? [];
  const sending = batch?.sending;
  return card(
    { title: "Uploads", status: sending ? progress() : count(uploads.length, "file") },
    note("Recordings and tables of scans, with or without labels, in any format that radiotread reads."),
    buttons(
      fileButton("Upload files", send, { multiple: true, disabled: sending }),
      sending && button("Stop", () => Object.assign(batch, { stopped: true })),
    ),
    batch && h("div.receipt", {}, outcome()),
    readingOptionsFields(),
    list(
      "Uploads",
      uploads.toSorted((a, b) => b.created_ms - a.created_ms),
      uploadRow,
      3,
    ),
  );
}

async function send(files) {
  batch = { files, sent: [], sending: true };
  for (const file of files) {
    if (batch.stopped) break;
    change();
    try {
      const receipt = await call("POST", "/uploads", { body: file, query: { ...readingOptions(), name: file.name } });
      batch.sent.push({ file, receipt });
    } catch (refusal) {
      batch.sent.push({ file, refusal });
    }
  }
  batch.sending = false;
  change();
}

const progress = () => `Sending ${batch.sent.length + 1} of ${batch.files.length}`;

/** One receipt for all the files, and a line only for those that need a look. */
function outcome() {
  const { files, sent, sending } = batch;
  const receipts = sent.flatMap(({ receipt }) => receipt ?? []);
  const total = (name) => receipts.reduce((sum, receipt) => sum + receipt[name], 0);
  const unread = files.filter((file) => !sent.some((one) => one.file === file && one.receipt));
  return [
    sending && [
      h("progress", { max: files.length, value: sent.length, "aria-label": "Files sent" }),
      note(`${progress()}: ${files[sent.length].name}`),
    ],
    h(
      "p",
      { role: "status" },
      `${number(receipts.length)} of ${count(files.length, "file")} read: ${count(total("stored"), "scan")} stored`,
      total("duplicates") && `, ${number(total("duplicates"))} there already`,
      ".",
    ),
    note(leftOut(receipts, (why) => !DAMAGE.test(why))),
    list("Files that need a look", sent.flatMap(faultRow), (one) => one, 3),
    !sending && unread.length > 0 && buttons(button(`Try ${count(unread.length, "file")} again`, () => send(unread))),
  ];
}

function leftOut(receipts, wanted) {
  const totals = new Map();
  for (const [why, times] of receipts.flatMap(({ left_out }) => Object.entries(left_out))) {
    if (wanted(why)) totals.set(why, (totals.get(why) ?? 0) + times);
  }
  return totals.size > 0 && `Left out: ${[...totals].map(([why, times]) => `${number(times)} × ${why}`).join("; ")}.`;
}

function faultRow({ file, receipt, refusal }) {
  if (refusal) {
    const why = inThePagesWords(refusal.detail.replace(`${file.name}: `, ""));
    return row({ title: file.name, badges: badge("Not read", "bad"), detail: sentence(why) });
  }
  const damage = leftOut([receipt], (why) => DAMAGE.test(why));
  return damage
    ? row({ title: file.name, badges: badge("Damaged", "warn"), detail: `${damage} The rest was stored.` })
    : [];
}

const uploadRow = ({ id, name, who, created_ms, scans, labelled, waiting, rejected }) =>
  row(
    {
      key: id,
      title: name,
      badges: [waiting > 0 && badge("Waiting"), rejected > 0 && badge(`${number(rejected)} rejected`, "warn")],
      detail: joined(`${count(scans, "scan")}, ${number(labelled)} labelled`, who, moment(created_ms)),
    },
    button("Remove", () => deleteData(name, path`/uploads/${id}`)),
  );

const two = (number: number) => String(number).padStart(2, "0");

function offsetAt(moment: Date): string {
  const minutes = Math.abs(Math.round(moment.getTimezoneOffset()));
  if (!minutes) return "Z";
  return `${moment.getTimezoneOffset() > 0 ? "-" : "+"}${two(Math.floor(minutes / 60))}:${two(minutes % 60)}`;
}

/** Adds what the formats `time` and `date-time` need and people leave out: the seconds, and this computer's offset. */
export function completeTime(text: string): string {
  const parts = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/.exec(text);
  if (!parts) return text;
  const [, date, hours = "", minutes, seconds = ":00", offset] = parts;
  const time = `${hours.padStart(2, "0")}:${minutes}${seconds}`;
  const local = date ? `${date}T${time}` : time;
  return local + (offset ?? offsetAt(date ? new Date(local) : new Date()));
}

/** A date alone stands for the start of that day. */
export const completeDateTime = (text: string) => completeTime(/^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T00:00` : text);

/** For each format: the browser's picker, the part of a text that it shows, and how a text is sent. */
export const PICKERS = {
  date: { type: "date", shown: /^\d{4}-\d\d-\d\d/, read: (text: string) => text },
  time: { type: "time", shown: /^\d\d:\d\d/, read: completeTime },
  "date-time": { type: "datetime-local", shown: /^\d{4}-\d\d-\d\dT\d\d:\d\d/, read: completeDateTime },
};

/** A picker knows no seconds and no offset, so those of the text stay. */
export function withPicked(text: string, picked: string): string {
  const rest = /^(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d((?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)$/i.exec(text)?.[1] ?? "";
  return picked.includes(":") ? picked + rest : picked;
}

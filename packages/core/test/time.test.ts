import { expect, test } from "vitest";
import { DAY, formatDuration, HOUR, MINUTE, parseDuration, parseTime } from "../src/time.ts";

test.each([
  ["2027-01-31", "2027-01-31T00:00:00Z"],
  [" 2027/1/5 ", "2027-01-05T00:00:00Z"],
  ["2027.01.31", "2027-01-31T00:00:00Z"],
  ["20270131", "2027-01-31T00:00:00Z"],
  ["2028-02-29", "2028-02-29T00:00:00Z"],
  ["2027-01-31T18:00", "2027-01-31T18:00:00Z"],
  ["2027-01-31T18Z", "2027-01-31T18:00:00Z"],
  ["2027-01-31 9:05", "2027-01-31T09:05:00Z"],
  ["2027-01-31T18:00:59.999Z", "2027-01-31T18:00:59Z"],
  ["20270131T180000Z", "2027-01-31T18:00:00Z"],
  ["2027-01-31 18:00:00 UTC", "2027-01-31T18:00:00Z"],
  ["2027-01-31T18:00+0530", "2027-01-31T12:30:00Z"],
  ["2027-01-31T23:30-08", "2027-02-01T07:30:00Z"],
])("%s is the time %s", (typed, meant) => {
  expect(parseTime(typed)).toBe(Date.parse(meant));
});

test.each([
  "",
  "tomorrow",
  "01/02/2027",
  "27-01-31",
  "2027-01",
  "2027-13-01",
  "2027-02-29",
  "2027-01-311",
  "2027-01-31-05",
  "2027-01-31T123",
  "2027-01-31T25:00",
  "2027-01-31T18:60",
  "2027-01-31T18:00+15:00",
  "2027-01-31 6:00 PM",
  "1801234567",
])('"%s" is not guessed at as a time', (typed) => {
  expect(parseTime(typed)).toBeUndefined();
});

test.each([
  ["8h", 8 * HOUR, "8h"],
  ["1h30m", 90 * MINUTE, "1h30m"],
  ["1.5 Hours", 90 * MINUTE, "1h30m"],
  [" 15 minutes ", 15 * MINUTE, "15m"],
  ["2 days 1 hr", 2 * DAY + HOUR, "2d1h"],
])("%s is a duration", (typed, length, written) => {
  expect([parseDuration(typed), formatDuration(length)]).toEqual([length, written]);
});

test.each(["", "8", "h", "0h", "-1h", "1,5h", "500ms", "1 month", "8h and more"])('"%s" is not a duration', (typed) => {
  expect(parseDuration(typed)).toBeUndefined();
});

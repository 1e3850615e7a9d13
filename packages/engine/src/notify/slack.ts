/** Posts to an incoming webhook. Its URL is a credential, so no error from here quotes it, or has a cause that does. */

import { GetSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import { SECOND } from "@lanyard/core";
import type { Aws } from "../aws/clients.ts";
import { escapeForSlack } from "./message.ts";

/** A webhook takes one message a second. */
export const SLACK_INTERVAL = SECOND;

export class SlackRefused extends Error {
  /** How long it asked to be left alone. */
  readonly retryAfter: number;

  constructor(message: string, retryAfter: number) {
    super(message);
    this.retryAfter = retryAfter;
  }
}

/** Read for each message, so that a new URL needs no deploy. */
async function readWebhook({ secretsManager }: Aws, SecretId: string): Promise<URL> {
  const { SecretString = "" } = await secretsManager.send(new GetSecretValueCommand({ SecretId }));
  const url = URL.parse(SecretString.trim());
  if (url?.protocol === "https:" || (url?.protocol === "http:" && url.hostname === "127.0.0.1")) return url;
  throw new Error("The secret must hold an https URL alone, as plain text and not as a key and a value.");
}

function describeSilence(error: Error & { cause?: { code?: unknown } }): string {
  if (error.name === "TimeoutError") return "Slack did not answer in time.";
  const code = String(error.cause?.code);
  return `Slack could not be reached${/^[A-Z_]+$/.test(code) ? ` (${code})` : ""}.`;
}

export async function postToSlack(aws: Aws, secret: string, text: string, signal: AbortSignal): Promise<void> {
  const response = await fetch(await readWebhook(aws, secret), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ text: escapeForSlack(text), mrkdwn: false, unfurl_links: false, unfurl_media: false }),
    redirect: "manual",
    signal,
  }).catch((error) => {
    throw new Error(describeSilence(error));
  });
  const body = await response.text().catch(() => "");
  if (response.ok) return;
  // Slack's own codes look like channel_not_found. A proxy's page might repeat the URL.
  const code = /^[a-z]+(_[a-z]+){1,7}$/.test(body) ? ` ${body}` : "";
  const retryAfter = Number(response.headers.get("retry-after")) * SECOND || 0;
  throw new SlackRefused(`Slack answered ${response.status}${code}.`, retryAfter);
}

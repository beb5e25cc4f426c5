/**
 * The stubs of one server, and the policy for trying a call again.
 *
 * Invariant: a retry sends the same request. It follows only UNAVAILABLE, a lost connection, or
 * the expiry in mid-call of a token that can be renewed.
 */

import {
  type CallOptions,
  type Client as Stub,
  Code,
  ConnectError,
  createClient,
  type Interceptor,
  type Transport,
} from "@connectrpc/connect";
import { fromStatus, invalid, ScenedError } from "./error.js";
import { EditorService, SceneService } from "./proto.js";

export interface ConnectOptions {
  /** A URL or `host:port`. By default `SCENED_SERVER`, else `127.0.0.1:50051`. */
  url?: string;
  /** The secret or a token, by default `SCENED_TOKEN`. A function is asked before each call. */
  token?: string | (() => string | Promise<string>);
  /** In Node, use TLS and trust only this PEM file. By default `SCENED_CA_CERT`. */
  caFile?: string;
  /** For how long a call is tried again once the server is lost. By default 30,000. */
  retryMs?: number;
}

export interface Abortable {
  /** Ends the call and its retries, which then throws the signal's reason. */
  signal?: AbortSignal;
}

/** What differs between Node and browsers. */
export interface Platform {
  transport: Transport;
  /** The transport can stream requests. */
  duplex: boolean;
  /** Whether a server has spoken, though it may have answered no call. */
  greeted(): boolean;
  /** What to do when no server answers. */
  advice: string;
}

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;

export class Connection {
  readonly url: string;
  readonly retryMs: number;
  readonly renewsToken: boolean;
  readonly platform: Platform;
  readonly scenes: Stub<typeof SceneService>;
  readonly editor: Stub<typeof EditorService>;
  /** Until a server has been reached, waiting for it would only hide a wrong address. */
  reached = false;

  constructor(
    options: ConnectOptions,
    open: (baseUrl: string, interceptors: Interceptor[]) => Platform,
  ) {
    this.url = baseUrl(options.url || "127.0.0.1:50051", Boolean(options.caFile));
    this.retryMs = options.retryMs ?? 30_000;
    this.renewsToken = typeof options.token === "function";
    this.platform = open(this.url, options.token ? [bearer(options.token)] : []);
    this.scenes = createClient(SceneService, this.platform.transport);
    this.editor = createClient(EditorService, this.platform.transport);
  }

  async call<Request, Response>(
    method: (request: Request, options: CallOptions) => Promise<Response>,
    request: NoInfer<Request>,
    { signal }: Abortable,
  ): Promise<Response> {
    for (let retry: Retry | undefined; ;) {
      try {
        const response = await method(request, { signal });
        this.reached = true;
        return response;
      } catch (error) {
        await (retry ??= new Retry(this, signal)).after(error);
      }
    }
  }

  /** Every page of a list. Later pages show the revision of the first, if the list has one. */
  async pages<Request, Page extends { nextPageToken: string; revision?: bigint }>(
    method: (request: Request, options: CallOptions) => Promise<Page>,
    request: NoInfer<Request>,
    options: Abortable,
  ): Promise<Page[]> {
    const pages = [];
    for (;;) {
      const page = await this.call(method, request, options);
      pages.push(page);
      if (!page.nextPageToken) return pages;
      request = { ...request, pageToken: page.nextPageToken, revision: page.revision };
    }
  }
}

/** The attempts at one call. */
export class Retry {
  #failingSince: number | undefined;
  #openSince: number | undefined;
  #pauseMs = FIRST_PAUSE_MS;

  constructor(
    private readonly connection: Connection,
    private readonly signal: AbortSignal | undefined,
    private readonly limitMs = connection.retryMs,
  ) {}

  /** Runs one attempt at a streaming call, and cancels it when the caller stops reading. */
  attempt(): {
    options: CallOptions & { signal: AbortSignal };
    cancel: (reason?: unknown) => void;
  } {
    this.signal?.throwIfAborted();
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, this.signal ?? []].flat());
    const onHeader = () => {
      this.connection.reached = true;
      this.#openSince = performance.now();
    };
    return { options: { signal, onHeader }, cancel: (reason) => controller.abort(reason) };
  }

  /** The call has got further, so the next failure begins a new outage. */
  progressed(): void {
    this.#failingSince = undefined;
    this.#pauseMs = FIRST_PAUSE_MS;
  }

  /** Waits until the next attempt is due, or throws what the caller should see. */
  async after(thrown: unknown): Promise<void> {
    this.signal?.throwIfAborted();
    if (!(thrown instanceof ConnectError)) throw thrown;
    const error = this.#explain(thrown);
    const { reached, renewsToken } = this.connection;
    // The server accepted this call, so its token has expired since.
    const expired = error.code === "UNAUTHENTICATED" && this.#openSince !== undefined;
    if (!(expired ? renewsToken : error.code === "UNAVAILABLE" && reached)) throw error;

    const now = performance.now();
    if (now - (this.#openSince ?? now) > LONGEST_PAUSE_MS) this.progressed();
    this.#openSince = undefined;
    const leftMs = (this.#failingSince ??= now) + this.limitMs - now;
    if (leftMs <= 0) throw error;
    // Jitter, so that a restarted server's clients do not all return at once.
    await sleep(Math.min(leftMs, this.#pauseMs * (0.5 + Math.random() / 2)), this.signal);
    this.#pauseMs = Math.min(2 * this.#pauseMs, LONGEST_PAUSE_MS);
    this.signal?.throwIfAborted();
  }

  #explain(error: ConnectError): ScenedError {
    const { connection } = this;
    if (error.cause instanceof ScenedError) return error.cause;
    // Connect gives a broken connection any of six codes. Only an answer comes with headers.
    if (!error.metadata.keys().next().done) {
      connection.reached = true;
      return fromStatus(error);
    }
    if (error.code === Code.Internal && error.rawMessage.startsWith("serialize binary")) {
      return invalid("MALFORMED_REQUEST", error.rawMessage);
    }
    connection.reached ||= connection.platform.greeted();
    const { url, platform, reached } = connection;
    const cause = error.rawMessage.trim();
    const [reason, message] = reached
      ? ["CONNECTION_LOST", `lost the connection to ${url} (${cause})`]
      : ["SERVER_UNREACHABLE", `cannot reach ${url} (${cause}); ${platform.advice}`];
    return new ScenedError("UNAVAILABLE", reason, message, { url }, { cause: error });
  }
}

/** Ends early if the signal is aborted. */
function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

function baseUrl(address: string, needsTls: boolean): string {
  const implied = needsTls ? "https" : "http";
  const url = address.includes("://") ? address.trim() : `${implied}://${address.trim()}`;
  // URL reads a bare number as an IP address, though a port was meant.
  if (!/^https?:\/\/(?!\d+\/?$)/i.test(url) || !URL.canParse(url)) {
    throw invalid("INVALID_URL", `"${address}" is not host:port, or an http:// or https:// URL`);
  }
  if (needsTls && !/^https/i.test(url)) {
    throw invalid(
      "INVALID_URL",
      `"${address}" is not encrypted, but a CA file is given; use https`,
    );
  }
  return new URL(url).href.replace(/\/$/, "");
}

function bearer(token: NonNullable<ConnectOptions["token"]>): Interceptor {
  return (next) => async (request) => {
    const text = (typeof token === "string" ? token : await token()).trim();
    if (!/^[ -~]*$/.test(text)) {
      throw invalid("INVALID_TOKEN", "the token has a line break, or a character outside ASCII");
    }
    request.header.set("authorization", `Bearer ${text}`);
    return next(request);
  };
}

/** Timelines as pictures and files. */

import { type Abortable, type Connection, Retry } from "./connection.js";
import { counter, enumValue, type Name, type Plain, plain } from "./plain.js";
import * as pb from "./proto.js";

export interface CompositionOptions extends Abortable {
  /** By default "comp-1". */
  compositionId?: string;
  /** By default, the composition as it is. */
  version?: number;
  /** In pixels. The height keeps the aspect. */
  width?: number;
}

export interface RenderOptions extends CompositionOptions {
  /** In seconds. By default 0. */
  time?: number;
  /** By default "png". */
  format?: Name<typeof pb.ImageFormat>;
}

export interface ExportOptions extends CompositionOptions {
  /** By default "otio". */
  format?: Name<typeof pb.ExportFormat>;
  /** The frames a second of a GIF. */
  fps?: number;
  /** In seconds. By default 0. */
  start?: number;
  /** In seconds. By default, the last clip's end. */
  end?: number;
  /** Gets a share from 0 to 1. It falls back if a lost connection restarts the export. */
  onProgress?: (progress: number) => void;
}

export type Frame = Plain<pb.RenderFrameResponse>;

export interface ExportedFile {
  data: Uint8Array<ArrayBuffer>;
  /** What the file lacks or only approximates. */
  notDrawn: string[];
}

export async function renderFrame(
  connection: Connection,
  sessionId: string,
  options: RenderOptions,
): Promise<Frame> {
  const format = enumValue(pb.ImageFormat, "format", options.format);
  const request = { ...composition(sessionId, options), format, time: options.time };
  return plain(await connection.call(connection.editor.renderFrame, request, options));
}

export async function exportTimeline(
  connection: Connection,
  sessionId: string,
  options: ExportOptions,
): Promise<ExportedFile> {
  const { fps, start, end, onProgress, signal } = options;
  const format = enumValue(pb.ExportFormat, "format", options.format);
  const request = { ...composition(sessionId, options), format, fps, start, end };
  const retry = new Retry(connection, signal);
  for (;;) {
    const attempt = retry.attempt();
    try {
      const pieces: pb.ExportTimelineResponse[] = [];
      for await (const piece of connection.editor.exportTimeline(request, attempt.options)) {
        pieces.push(piece);
        onProgress?.(piece.progress);
      }
      const file = new Blob(pieces.map((piece) => piece.data as Uint8Array<ArrayBuffer>));
      const notDrawn = pieces.flatMap((piece) => piece.notDrawn);
      return { data: new Uint8Array(await file.arrayBuffer()), notDrawn };
    } catch (error) {
      await retry.after(error);
    } finally {
      attempt.cancel();
    }
  }
}

function composition(sessionId: string, { compositionId, version, width }: CompositionOptions) {
  return { sessionId, compositionId, version: counter(version), width };
}

// DATA packets are built once for all clients that read the same bytes with the same block size.
import { LRUCache } from 'lru-cache';
import { encodeBlocks } from './codec.js';
import { type Content, contentOf, type Readable } from './content.js';
import { asNetascii, netasciiOffsets } from './netascii.js';
import { blockCount } from './request.js';

const CACHE_BYTES = 64 * 1024 * 1024;
/** Packets are read and kept in runs. Besides the cache, a transfer holds the run that it is sending. */
const RUN_BYTES = 64 * 1024;
const MAX_RUN_BLOCKS = 128;
/** About what a Buffer object and its header weigh, which outweighs the payload of small blocks. */
const PACKET_OVERHEAD_BYTES = 128;
const NETASCII_FILES = 64;

/** One transfer's view of the packets. */
export interface PacketReader {
  /** A block's packet, or undefined if `load` must come first. */
  at(block: number): Buffer | undefined;
  load(block: number): Promise<void>;
  /** Resolves when the file is no longer being read. Other transfers may be waiting for those reads. */
  idle(): Promise<unknown>;
}

export interface PacketCache {
  contentIn(mode: string, file: Readable): Promise<Content>;
  reader(content: Content, blockSize: number): PacketReader;
}

export function createPacketCache(): PacketCache {
  const runs = new LRUCache<string, Buffer[]>({ maxSize: CACHE_BYTES });
  const runsBeingRead = new Map<string, Promise<Buffer[]>>();
  const netascii = new LRUCache<string, number[], Content>({
    max: NETASCII_FILES,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context }) => netasciiOffsets(context),
  });

  async function contentIn(mode: string, file: Readable): Promise<Content> {
    const content = contentOf(file);
    if (mode !== 'netascii') return content;
    return asNetascii(content, await netascii.forceFetch(content.key, { context: content }));
  }

  function reader(content: Content, blockSize: number): PacketReader {
    const lastBlock = blockCount(content.size, blockSize);
    const runBlocks = Math.min(Math.floor(RUN_BYTES / blockSize), MAX_RUN_BLOCKS);
    const ownReads = new Set<Promise<unknown>>();
    let held: Buffer[] = [];
    let heldFrom = 0;

    const runStart = (block: number) => block - ((block - 1) % runBlocks);
    const keyOf = (first: number) => `${blockSize} ${first} ${content.key}`;

    async function build(first: number): Promise<Buffer[]> {
      const count = Math.min(runBlocks, lastBlock - first + 1);
      const payload = await content.read((first - 1) * blockSize, count * blockSize);
      const packets = encodeBlocks(payload, first, count, blockSize);
      runs.set(keyOf(first), packets, { size: payload.length + count * PACKET_OVERHEAD_BYTES });
      return packets;
    }

    function read(first: number): Promise<Buffer[]> {
      const key = keyOf(first);
      const begun = runsBeingRead.get(key);
      if (begun) return begun;
      const reading = build(first);
      const forget = () => {
        runsBeingRead.delete(key);
        ownReads.delete(reading);
      };
      runsBeingRead.set(key, reading);
      ownReads.add(reading);
      // A read ahead may fail unheard: it fails again when its blocks are due.
      reading.then(forget, forget);
      return reading;
    }

    function hold(first: number, packets: Buffer[]): void {
      held = packets;
      heldFrom = first;
      const following = first + runBlocks;
      if (following <= lastBlock && !runs.has(keyOf(following))) read(following);
    }

    return {
      at(block) {
        if (block < heldFrom || block >= heldFrom + held.length) {
          const packets = runs.get(keyOf(runStart(block)));
          if (!packets) return undefined;
          hold(runStart(block), packets);
        }
        return held[block - heldFrom];
      },
      load: async (block) => hold(runStart(block), await read(runStart(block))),
      idle: () => Promise.allSettled(ownReads),
    };
  }

  return { contentIn, reader };
}

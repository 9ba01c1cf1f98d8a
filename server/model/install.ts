import { type Diagnostic, error, type Location } from '../source/diagnostic.js';

const MAX_PATH_LENGTH = 300;
export const PARTITION = /^\/dev\/(?:(?:[hsv]|xv)d[a-z]+\d+|(?:nvme\d+n|mmcblk)\d+p\d+|disk\/.*-part\d+)$/;

/** The disk that an install is to go to, trimmed. What is wrong with it is added to `errors`. */
export function installDisk(written: string | undefined, at: () => Location, errors: Diagnostic[]): string | undefined {
  const disk = written?.trim();
  if (disk === undefined) return undefined;
  if (!/^\/[^\p{Cc}]+$/u.test(disk) || disk.length > MAX_PATH_LENGTH) {
    errors.push(error(at(), 'this is not the path of a disk', 'Write one like /dev/sda or /dev/disk/by-id/NAME.'));
  } else if (PARTITION.test(disk)) errors.push(error(at(), `${disk} is a partition`, 'Name the whole disk.'));
  return disk;
}

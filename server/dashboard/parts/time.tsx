import { useEffect, useState } from 'preact/hooks';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TICK = 15 * SECOND;

const inFull = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const onTheClock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export const fullTime = (time: string) => inFull.format(new Date(time));

export const clockTime = (time: string) => onTheClock.format(new Date(time));

export function duration(milliseconds: number): string {
  if (milliseconds < SECOND) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 10 * SECOND) return `${(milliseconds / SECOND).toFixed(1)} s`;
  const [minutes, seconds] = [Math.floor(milliseconds / MINUTE), Math.floor((milliseconds % MINUTE) / SECOND)];
  if (milliseconds < MINUTE) return `${seconds} s`;
  if (milliseconds < HOUR) return `${minutes} min${seconds ? ` ${seconds} s` : ''}`;
  return `${Math.floor(milliseconds / HOUR)} h ${minutes % 60} min`;
}

function ago(milliseconds: number): string {
  if (milliseconds < MINUTE) return 'just now';
  if (milliseconds < HOUR) return `${Math.floor(milliseconds / MINUTE)} min ago`;
  if (milliseconds < 2 * DAY) return `${Math.floor(milliseconds / HOUR)} h ago`;
  return `${Math.floor(milliseconds / DAY)} days ago`;
}

export function Ago({ time }: { time: string }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), TICK);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={time} title={fullTime(time)}>
      {ago(Date.now() - Date.parse(time))}
    </time>
  );
}

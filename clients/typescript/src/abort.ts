// A worker gives one signal to all of its jobs. They share one listener on it, since Node warns of a
// leak from the eleventh, and looks through them all to add or remove one.
const listenersOf = new WeakMap<EventTarget, Set<() => void>>();

function tellAll({ target }: Event): void {
  for (const listener of [...((target && listenersOf.get(target)) ?? [])]) listener();
}

/** Like `addEventListener`, it does nothing for a signal that has aborted already. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): void {
  if (!signal) return;
  listenersOf.set(signal, (listenersOf.get(signal) ?? new Set<() => void>()).add(listener));
  signal.addEventListener("abort", tellAll);
}

export function offAbort(signal: AbortSignal | undefined, listener: () => void): void {
  const listeners = signal && listenersOf.get(signal);
  listeners?.delete(listener);
  if (!listeners?.size) signal?.removeEventListener("abort", tellAll);
}

// Nothing here imports from Node, so it runs in browsers and React Native too.
export { SemelError } from "../errors.js";
export type { Collection, Target } from "./collection.js";
export { indexedDbStorage } from "./indexed-db.js";
export { memoryStorage } from "./storage.js";
export type { ItemChanges, KeyValueStorage, Stored, StoreStorage } from "./storage.js";
export { openStore, type Store } from "./store.js";
export type * from "./types.js";

// A browser's storage. `update(key, change)` replaces the text under a key, atomically and durably.

/** Transactions in IndexedDB exclude each other across tabs, which `localStorage` cannot do. */
export const browserStorage = {
  update: (key, change) =>
    new Promise((resolve, reject) => {
      const opening = indexedDB.open("deniable", 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore("surveys");
      opening.onerror = () => reject(opening.error);
      opening.onsuccess = () => {
        const transaction = opening.result.transaction("surveys", "readwrite", { durability: "strict" });
        const store = transaction.objectStore("surveys");
        store.get(key).onsuccess = ({ target }) => {
          const text = change(target.result);
          if (text !== target.result) store.put(text, key);
        };
        transaction.oncomplete = resolve;
        transaction.onabort = () => reject(transaction.error);
        opening.result.close(); // Takes effect once the transaction ends.
      };
    }),
};

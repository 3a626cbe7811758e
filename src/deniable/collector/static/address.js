// The page's own address, and what people and mail programs do to it.

/** Undo an escaped `#`, and move a `shared` or `lang` that was added after the invitation to the query. */
export function repairAddress() {
  const url = new URL(location.href.replace(/(#|%23)invitation(=|%3D)/i, "#invitation="));
  url.hash = url.hash.replace(/[?&](shared|lang)=([\w-]*)/g, (_, name, value) => {
    url.searchParams.set(name, value);
    return "";
  });
  history.replaceState(null, "", url);
}

/** Whatever follows the 1: a full stop must not turn a shared computer into a person's own. */
export const isShared = () => /^1/.test(new URLSearchParams(location.search).get("shared"));

/** `text` is a code, or a whole link. Unlike following that link, this keeps a shared computer shared. */
export function enterInvitation(text) {
  const code = text.split(/invitation(?:=|%3D)/i).pop();
  history.replaceState(null, "", `${location.pathname}${location.search}#invitation=${code.trim()}`);
}

/** Gives a function that undoes any later choice of language. */
export function rememberLanguage() {
  const given = new URLSearchParams(location.search).get("lang");
  return () => {
    const url = new URL(location);
    if (given) url.searchParams.set("lang", given);
    else url.searchParams.delete("lang");
    history.replaceState(null, "", url);
  };
}

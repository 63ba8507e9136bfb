// Fetches `url()` every `seconds` while the tab is in view, and hands over any page that comes.
export function poll({ url, seconds, onPage, onHealth = () => {} }) {
  let busy = false;

  async function ask() {
    if (busy || document.hidden) return;
    busy = true;
    try {
      // A redirect is the sign-in page.
      const response = await fetch(url(), { redirect: "error", signal: AbortSignal.timeout(15000) });
      if (response.status === 200) {
        onPage(new DOMParser().parseFromString(await response.text(), "text/html"));
      }
      onHealth(response.ok);
    } catch {
      onHealth(false);
    } finally {
      busy = false;
    }
  }

  setInterval(ask, seconds * 1000);
  document.addEventListener("visibilitychange", ask);
}

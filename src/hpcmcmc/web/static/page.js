// Conveniences only: every page works without them, if it is reloaded by hand.
"use strict";

const POLL_MS = 1500;

// Replace the parts of a region that have changed, for as long as it says that it is busy.
async function follow(region) {
  const offline = document.getElementById("offline");
  while (region.querySelector("[data-busy]")) {
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    if (document.hidden) continue;
    const answer = await fetch(region.dataset.live).catch(() => null);
    if (offline) offline.hidden = Boolean(answer?.ok);
    if (!answer?.ok) continue;
    const fresh = document.createElement("div");
    fresh.innerHTML = await answer.text();
    if ("reload" in region.dataset && !fresh.querySelector("[data-busy]")) {
      return location.replace(location.pathname + location.search); // for the other buttons
    }
    await Promise.allSettled([...fresh.querySelectorAll("img")].map((image) => image.decode()));
    for (const part of [...fresh.children]) {
      const old = document.getElementById(part.id);
      if (!old.isEqualNode(part)) old.replaceWith(part);
    }
  }
}
document.querySelectorAll("[data-live]").forEach(follow);

for (const input of document.querySelectorAll("[data-submit]")) {
  input.addEventListener("change", () => {
    const limit = Number(input.dataset.limit);
    if (input.files?.[0]?.size > limit) {
      input.value = "";
      return alert(`That is over ${limit / 1e6} MB. Copy the table into the run's folder.`);
    }
    input.form.requestSubmit(document.getElementById(input.dataset.submit));
  });
}

for (const input of document.querySelectorAll("[data-filter]")) {
  input.addEventListener("input", () => {
    const wanted = input.value.replaceAll(" ", "");
    for (const row of document.getElementById(input.dataset.filter).tBodies[0].rows) {
      const cells = [...row.cells].slice(0, 2);
      row.hidden = !cells.some((cell) => cell.textContent.replaceAll(" ", "").includes(wanted));
    }
  });
}

const editor = document.getElementById("editor");
if (editor) {
  let unsaved = "unsaved" in editor.dataset;
  editor.addEventListener("input", (event) => (unsaved ||= Boolean(event.target.name)));
  editor.addEventListener("submit", () => (unsaved = false));
  document.getElementById("discard")?.addEventListener("click", () => (unsaved = false));
  document.getElementById("copy")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // which would save to the original
    editor.requestSubmit(document.getElementById("make-copy"));
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}
document.querySelector("[aria-invalid]")?.focus();

if (ledgers.findings) startFindings();
if (one("#curves")) startStudy();
startEverything();
all(".show-all").forEach(startFolding);
all(".map:has(button)").forEach(startMap);
all(".dense").forEach(startDenseMap);
// In a notebook or in MLflow the page has no address of its own, and a link would leave it.
for (const link of all("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = one(link.getAttribute("href"));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  };
}
addEventListener("beforeprint", () => all("details").forEach((each) => (each.open = true)));
document.body.classList.add("ready");

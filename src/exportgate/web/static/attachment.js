const TOKEN = "exportgate.token";
const api = new URL("../api/admin/", import.meta.url);
const ref = location.pathname.split("/").pop();
const status = document.querySelector("#status");
const form = document.querySelector("form");

async function call(path, options) {
  const response = await fetch(new URL(path, api), options);
  const body = await response.json();
  status.textContent = response.ok ? "" : body.detail;
  form.hidden = ![401, 429].includes(response.status);
  return response.ok ? body : null;
}

async function open() {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ""}` };
  const found = await call(`attachments/${ref}/download-url`, { headers });
  if (found) {
    const link = document.querySelector("#file");
    Object.assign(link, { href: found.download_url, textContent: found.file_name, hidden: false });
    link.click();
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = JSON.stringify(Object.fromEntries(new FormData(form)));
  const login = await call("login", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  if (login) {
    localStorage.setItem(TOKEN, login.access_token);
    await open();
  }
});

await open();

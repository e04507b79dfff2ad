import { sendFile } from "./api.js";
import { clearRefusal, showRefusal } from "./elements.js";

const form = document.querySelector("[data-upload]");
const holdPage = (event) => event.preventDefault();

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [button, bar] = form.querySelector(".submit").children;
  clearRefusal(form);
  button.disabled = true;
  bar.hidden = false;
  addEventListener("beforeunload", holdPage);
  try {
    const recording = await sendFile("/api/v1/recordings", form, (share) => (bar.value = share));
    removeEventListener("beforeunload", holdPage);
    location.assign(`/recordings/${recording.id}`);
  } catch (refusal) {
    removeEventListener("beforeunload", holdPage);
    showRefusal(form, refusal);
  }
  button.disabled = false;
  bar.hidden = true;
});

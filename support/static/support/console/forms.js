// A double click must not send a reply, or ask for a refund, twice.
let sentAt = -Infinity;

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - sentAt < 5000) event.preventDefault();
  else sentAt = event.timeStamp;
});

// Its second half could also land on the next request's Approve, which loads in the same place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button.btn")) event.preventDefault();
});

window.addEventListener("pageshow", () => {
  sentAt = -Infinity;
});

const transcript = document.getElementById("transcript");
if (transcript) transcript.scrollTop = transcript.scrollHeight;

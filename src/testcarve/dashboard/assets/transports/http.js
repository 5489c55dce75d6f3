// Asks the server that sent the page.
const transport = {
  live: true,
  async request(name, parameters = {}) {
    const token = new URLSearchParams(location.search).get("token");
    const response = await fetch(`/api/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(parameters),
    }).catch(() => {
      throw new Error("The dashboard does not answer. Run `testcarve dashboard` again, and open its new address.");
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  },
};

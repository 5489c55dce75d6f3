// Reads the answers that a report carries.
const transport = {
  live: false,
  request: async (name) => JSON.parse(document.getElementById("data").textContent)[name],
};

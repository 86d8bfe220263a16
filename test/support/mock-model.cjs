const { appendFileSync } = require("node:fs");
const { createServer } = require("node:http");

/*
 * Stands in for the APIs of Anthropic, OpenAI and Ollama. It logs each request and answers "Done.". Claude Code is first
 * told to call a tool, if its prompt holds `CALL <tool> <JSON input> END`.
 */

const [port, log] = process.argv.slice(2);
const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };

function anthropic({ model, messages }) {
  const texts = messages.flatMap(({ content }) => [content].flat()).map((part) => part.text ?? part.type ?? part);
  const [, name, input] = (!texts.includes("tool_result") && /CALL (\w+) (.*) END/.exec(texts.join("\n"))) || [];
  const [block, delta] = name
    ? [
        { type: "tool_use", id: "toolu_1", name, input: {} },
        { type: "input_json_delta", partial_json: input },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done." },
      ];
  return [
    { type: "message_start", message: { id: "msg_1", type: "message", role: "assistant", model, content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

const openai = () => [
  { type: "response.created", response: { id: "resp_1" } },
  {
    type: "response.output_item.done",
    item: { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: "Done." }] },
  },
  { type: "response.completed", response: { id: "resp_1", usage } },
];

createServer(async (request, response) => {
  let text = "";
  for await (const chunk of request.setEncoding("utf8")) text += chunk;
  const path = request.url.split("?")[0];
  if (path === "/" || path === "/api/show") return response.end("{}");
  const events = { "/v1/messages": anthropic, "/v1/responses": openai }[path];
  if (request.method !== "POST" || !(events || path === "/api/generate")) return response.writeHead(404).end();
  const body = JSON.parse(text);
  appendFileSync(log, `${JSON.stringify({ headers: request.headers, body })}\n`);
  if (!events) return response.end(`${JSON.stringify({ response: "Done.", done: true })}\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(
    events(body)
      .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
      .join(""),
  );
}).listen(Number(port), "127.0.0.1");

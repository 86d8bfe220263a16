// Pulumi 3.125 tests a new plugin with a request whose path is empty. Node 24's nghttp2 then ends the session but keeps
// the socket, and the engine waits 10 s. So this answers on the first connection itself, and the engine opens another.
const http2 = require("node:http2");

const [HEADERS, SETTINGS, GOAWAY] = [1, 4, 7];
const [PREFACE_BYTES, HEAD_BYTES, END_OF_ALL] = [24, 9, 5];

const frame = (type, flags, stream, body) => Buffer.from([0, 0, body.length, type, flags, 0, 0, 0, stream, ...body]);
const field = (...texts) => [0, ...texts.flatMap((text) => [text.length, ...Buffer.from(text)])];
const UNIMPLEMENTED = [field(":status", "200"), field("content-type", "application/grpc"), field("grpc-status", "12")];
const ANSWER = Buffer.concat([
  frame(GOAWAY, 0, 0, [0, 0, 0, 1, 0, 0, 0, 0]),
  frame(HEADERS, END_OF_ALL, 1, UNIMPLEMENTED.flat()),
]);

function answer(socket) {
  let [received, at] = [Buffer.alloc(0), PREFACE_BYTES];
  socket.on("error", () => undefined).write(frame(SETTINGS, 0, 0, []));
  socket.on("data", (data) => {
    received = Buffer.concat([received, data]);
    for (; at + HEAD_BYTES <= received.length; at += HEAD_BYTES + received.readUIntBE(at, 3))
      if (received[at + 3] === HEADERS && socket.writable) socket.end(ANSWER);
  });
}

const { createServer } = http2;
http2.createServer = (...args) => {
  const server = createServer(...args);
  const [serve] = server.listeners("connection");
  return server.off("connection", serve).once("connection", (socket) => {
    server.on("connection", serve);
    answer(socket);
  });
};

// Calls demo.Greeter with Connect's client, in each form: connect_client.cjs SCHEMA URL
const { readFileSync } = require("node:fs");
const { createFileRegistry, fromBinary } = require("@bufbuild/protobuf");
const { FileDescriptorSetSchema } = require("@bufbuild/protobuf/wkt");
const { createClient } = require("@connectrpc/connect");
const { compressionGzip, createConnectTransport, createGrpcTransport } = require("@connectrpc/connect-node");

async function main([schema, baseUrl]) {
  const files = fromBinary(FileDescriptorSetSchema, readFileSync(schema));
  const greeter = createFileRegistry(files).getService("demo.Greeter");
  const gzip = { sendCompression: compressionGzip, compressMinBytes: 1 };
  const transports = [
    createConnectTransport({ baseUrl, httpVersion: "1.1", useBinaryFormat: false }),
    createConnectTransport({ baseUrl, httpVersion: "1.1", useBinaryFormat: true, ...gzip }),
    createConnectTransport({ baseUrl, httpVersion: "2", useBinaryFormat: false, ...gzip }),
    createConnectTransport({ baseUrl, httpVersion: "2", useBinaryFormat: true }),
    createGrpcTransport({ baseUrl }),
  ];
  for (const transport of transports) {
    const client = createClient(greeter, transport);
    console.log((await client.hello({ name: "Ada" }, { timeoutMs: 30000 })).message);
    await client.hello({}).catch((error) => console.log(error.message));
  }
}

main(process.argv.slice(2)).then(() => process.exit(0));

// Runs SQL on a trace in Perfetto's own trace processor, and prints each result as a list of rows.
//
//     node trace_processor.js UI_FOLDER TRACE SQL...
//
// UI_FOLDER is a build of the Perfetto UI. Its engine is written for a web worker, so this gives it
// what it needs of one, and speaks to it in the messages of trace_processor.proto.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const STREAM_MESSAGE = 1;
const RPC = { request: 2, fatalError: 5, data: 101, query: 103 };
const RESULT = { append: 201, query: 203, finalize: 212 };
const METHOD = { append: 1, finalize: 2, query: 3 };
const CELL = { integer: 2, real: 3, text: 4 };

function varint(value) {
    const bytes = [];
    for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) | 128);
    return Buffer.from([...bytes, value]);
}

const numberField = (field, value) => Buffer.concat([varint(field * 8), varint(value)]);
const bytesField = (field, bytes) =>
    Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);

class Reader {
    constructor(bytes) {
        Object.assign(this, { bytes, at: 0 });
    }
    get isDone() {
        return this.at >= this.bytes.length;
    }
    varint() {
        let value = 0n;
        for (let shift = 0n, byte = 128; byte >= 128; shift += 7n)
            value |= BigInt((byte = this.bytes[this.at++]) & 127) << shift;
        return BigInt.asIntN(64, value);
    }
    take(size) {
        return this.bytes.subarray(this.at, (this.at += size));
    }
}

// The values of one field that holds bytes. These messages have no fields of a fixed size.
function fieldsOf(message, wanted) {
    const found = [];
    for (const reader = new Reader(message); !reader.isDone; ) {
        const tag = Number(reader.varint());
        const value = reader.varint();
        const bytes = tag % 8 === 2 ? reader.take(Number(value)) : null;
        if (bytes && tag >> 3 === wanted) found.push(bytes);
    }
    return found;
}

// Each as JSON text, since an integer may not fit a double.
function cellsOf(batch) {
    const [types, integers, reals, , texts] = [1, 2, 3, 4, 5].map((field) =>
        Buffer.concat(fieldsOf(batch, field)),
    );
    const [integerReader, realReader] = [new Reader(integers), new Reader(reals)];
    const textIterator = texts.toString().split("\0").values();
    return [...types].map((type) => {
        if (type === CELL.integer) return String(integerReader.varint());
        if (type === CELL.real) return JSON.stringify(realReader.take(8).readDoubleLE());
        return type === CELL.text ? JSON.stringify(textIterator.next().value) : "null";
    });
}

function throwAny(errors) {
    if (errors.some((error) => error.length > 0)) throw new Error(errors.join("\n"));
}

// Returns a function that sends a request, and gives the results that are in one field of replies.
async function startEngine(folder) {
    const worker = {
        WorkerGlobalScope: class {},
        XMLHttpRequest: class {
            open(method, name) {
                this.response = fs.readFileSync(path.join(folder, name));
            }
            send() {}
        },
        location: { href: "file:///" },
        console: { log() {}, warn() {}, error() {} },
        crypto: require("crypto").webcrypto,
        ...{ Uint8Array, TextDecoder, URL, performance, setTimeout },
    };
    worker.self = worker;
    vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);
    await new Promise(setImmediate); // the rest of its start is a chain of promises

    const replies = [];
    const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
    worker.onmessage({ data: port });
    return (method, fields, resultField) => {
        const request = Buffer.concat([numberField(RPC.request, method), ...fields]);
        port.onmessage({ data: bytesField(STREAM_MESSAGE, request) });
        const messages = fieldsOf(Buffer.concat(replies.splice(0)), STREAM_MESSAGE);
        throwAny(messages.flatMap((message) => fieldsOf(message, RPC.fatalError)));
        return messages.flatMap((message) => fieldsOf(message, resultField));
    };
}

function query(call, sql) {
    const args = bytesField(RPC.query, bytesField(1, Buffer.from(sql)));
    const results = call(METHOD.query, [args], RESULT.query);
    throwAny(results.flatMap((result) => fieldsOf(result, 2)));

    const width = fieldsOf(results[0], 1).length;
    const cells = results.flatMap((result) => fieldsOf(result, 3)).flatMap(cellsOf);
    const rows = [];
    for (let i = 0; i < cells.length; i += width) rows.push(`[${cells.slice(i, i + width)}]`);
    return `[${rows}]`;
}

async function main(folder, trace, ...statements) {
    const call = await startEngine(folder);
    const data = bytesField(RPC.data, fs.readFileSync(trace));
    throwAny(call(METHOD.append, [data], RESULT.append).flatMap((result) => fieldsOf(result, 2)));
    throwAny(call(METHOD.finalize, [], RESULT.finalize).flatMap((result) => fieldsOf(result, 1)));
    console.log(`[${statements.map((sql) => query(call, sql))}]`);
}

main(...process.argv.slice(2)).catch((error) => {
    console.error(String(error));
    process.exitCode = 1;
});

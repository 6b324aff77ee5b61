// OpenAI's Agents SDK, over HTTP and over its WebSocket transport.
import {
  Agent, MemorySession, OpenAIProvider, Runner, applyPatchTool, hostedMcpTool, setTracingDisabled, shellTool, tool, webSearchTool,
} from '@openai/agents';
import { z } from 'zod';
import { apiKey, model, playAll, question } from './harness.js';

setTracingDisabled(true);

const reasoning = { effort: 'medium', summary: 'auto' };
const stateless = { store: false, providerData: { include: ['reasoning.encrypted_content'] } };

// withAgent gives use a function that runs the agent on one input. The report has the text of the
// latest answer. A stream's text and reasoning are taken from its deltas.
async function withAgent(run, report, { tools, settings }, use) {
  const modelProvider = new OpenAIProvider({ baseURL: run.url, apiKey, useResponsesWebSocket: run.socket });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const modelSettings = { reasoning, ...(run.history === 'replayed' ? stateless : {}), ...settings };
  const agent = new Agent({ name: 'Assistant', instructions: 'Be brief.', model, modelSettings, tools });
  try {
    await use(async (input, options) => {
      const result = await runner.run(agent, input, { stream: run.stream, ...options });
      await (run.stream ? readStream : readResult)(result, report);
      return result;
    });
  } finally {
    await modelProvider.close();
  }
}

async function readStream(result, report) {
  report.text = '';
  for await (const { data } of result) {
    if (data?.type === 'output_text_delta') report.text += data.delta;
    if (data?.event?.type === 'response.reasoning_summary_text.delta') report.reasoning += data.event.delta;
    if (data?.event?.type === 'response.completed') report.noteDropped(data.event.response);
  }
  await result.completed;
}

function readResult(result, report) {
  report.text = result.finalOutput;
  result.rawResponses.forEach((response) => report.noteDropped(response.providerData));
  for (const item of result.output.filter((item) => item.type === 'reasoning')) {
    report.reasoning += item.content.map((part) => part.text).join('');
  }
}

function toolLoop(run, report) {
  const weather = tool({
    name: 'weather',
    description: 'Gives the weather in a city.',
    parameters: z.object({ city: z.string() }),
    execute: report.weather,
  });
  return withAgent(run, report, { tools: [weather] }, async (ask) => {
    // The SDK chains the steps of a run only if the run itself continues a response.
    const previousResponseId = run.history === 'chained' ? (await ask('Hello')).lastResponseId : undefined;
    await ask(question, { previousResponseId });
  });
}

const hostedTool = (run, report) => withAgent(run, report, { tools: [webSearchTool()] }, (ask) => ask('Hello'));

// compaction states a fact in each turn of a session that outgrows the model's window more than once.
function compaction(run, report) {
  const settings = { contextManagement: [{ type: 'compaction', compactThreshold: 1000 }] };
  const session = new MemorySession();
  return withAgent(run, report, { settings }, async (ask) => {
    let result;
    for (const input of run.inputs) {
      result = await ask(input, { session });
    }
    report.history = result.history.map((item) => item.type);
  });
}

// localTools has a shell and an editor that only record what they were told to do.
function localTools(run, report) {
  const shell = {
    async run({ commands }) {
      report.calls.push({ commands });
      return { output: [{ stdout: 'LISTING', stderr: '', outcome: { type: 'exit', exitCode: 0 } }] };
    },
  };
  async function edit({ type, path, diff }) {
    report.calls.push({ type, path, diff });
    return { status: 'completed', output: 'PATCHED' };
  }
  const editor = { createFile: edit, updateFile: edit, deleteFile: edit };
  return withAgent(run, report, { tools: [shellTool({ shell }), applyPatchTool({ editor })] }, async (ask) => {
    const previousResponseId = run.history === 'chained' ? (await ask('Hello')).lastResponseId : undefined;
    await ask('Fix the file.', { previousResponseId });
  });
}

// askTwice asks for the weather, answers each request for an approval, and then asks again in the same thread.
function askTwice(run, report, tools, answer) {
  return withAgent(run, report, { tools }, async (ask) => {
    const chained = run.history === 'chained';
    const previousResponseId = chained ? (await ask('Hello')).lastResponseId : undefined;
    let result = await ask(question, { previousResponseId });
    if (result.interruptions.length > 0) {
      for (const request of result.interruptions) {
        report.calls.push(request.name);
        answer(result.state, request);
      }
      result = await ask(result.state);
    }
    report.history = result.history.map((item) => item.providerData?.type ?? item.type);
    const again = { role: 'user', content: 'Are you sure?' };
    await (chained ? ask([again], { previousResponseId: result.lastResponseId }) : ask([...result.history, again]));
  });
}

const webSearch = (run, report) => askTwice(run, report, [webSearchTool()]);

// mcp's inputs are the server's URL, and "never" for no approval, or else "approve" or "reject".
function mcp(run, report) {
  const [serverUrl, verdict] = run.inputs;
  const requireApproval = verdict === 'never' ? 'never' : 'always';
  const server = hostedMcpTool({ serverLabel: 'sky', serverUrl, authorization: 'MCP-TOKEN', requireApproval });
  return askTwice(run, report, [server], (state, request) => state[verdict](request));
}

await playAll({ toolLoop, hostedTool, compaction, localTools, webSearch, mcp });

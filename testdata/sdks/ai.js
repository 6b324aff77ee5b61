// Vercel's AI SDK. It sends no telemetry unless a program registers an integration.
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';
import { apiKey, model, playAll, question } from './harness.js';

const reasoning = { reasoningEffort: 'medium', reasoningSummary: 'auto' };

const provider = (run) => createOpenAI({ baseURL: run.url, apiKey });

// generate runs a prompt to its end. A stream's text and reasoning are taken from its deltas.
async function generate(run, report, fields) {
  const options = { model: provider(run)(model), maxRetries: 0, stopWhen: stepCountIs(5), ...fields };
  if (!run.stream) {
    const result = await generateText({ ...options, include: { responseBody: true } });
    report.text = result.text;
    for (const step of result.steps) {
      report.reasoning += step.reasoningText ?? '';
      report.noteDropped(step.response.body);
    }
    return;
  }
  for await (const part of streamText({ ...options, include: { rawChunks: true } }).stream) {
    if (part.type === 'error') throw part.error;
    if (part.type === 'text-delta') report.text += part.text;
    if (part.type === 'reasoning-delta') report.reasoning += part.text;
    if (part.type === 'raw' && part.rawValue.type === 'response.completed') report.noteDropped(part.rawValue.response);
  }
}

// chain has a step continue the response before it, and send only the tool's result.
function chain({ steps, messages }) {
  if (steps.length === 0) return {};
  const previousResponseId = steps.at(-1).response.id;
  return { messages: messages.slice(-1), providerOptions: { openai: { ...reasoning, previousResponseId } } };
}

// By default, the SDK names the stored items of earlier steps by their ids alone.
function toolLoop(run, report) {
  return generate(run, report, {
    prompt: question,
    tools: { weather: tool({ inputSchema: z.object({ city: z.string() }), execute: report.weather }) },
    providerOptions: { openai: { ...reasoning, ...(run.history === 'replayed' ? { store: false } : {}) } },
    prepareStep: run.history === 'chained' ? chain : undefined,
  });
}

const hostedTool = (run, report) =>
  generate(run, report, { prompt: 'Hello', tools: { web_search: provider(run).tools.webSearch() } });

await playAll({ toolLoop, hostedTool });

// OpenAI's Node SDK, with a tool loop that is written by hand.
import OpenAI from 'openai';
import { zodResponsesFunction } from 'openai/helpers/zod';
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems';
import { z } from 'zod';
import { apiKey, model, playAll, question } from './harness.js';

const weather = zodResponsesFunction({ name: 'weather', parameters: z.object({ city: z.string() }) });

// respond gets one response. A stream's text and reasoning are taken from its deltas.
async function respond(run, report, fields) {
  const client = new OpenAI({ baseURL: run.url, apiKey, maxRetries: 0 });
  const request = { model, tools: [weather], reasoning: { effort: 'medium', summary: 'auto' }, ...fields };
  let response;
  if (run.stream) {
    response = await client.responses
      .stream(request)
      .on('response.output_text.delta', (event) => (report.text += event.delta))
      .on('response.reasoning_summary_text.delta', (event) => (report.reasoning += event.delta))
      .finalResponse();
  } else {
    response = await client.responses.parse(request);
    report.text += response.output_text;
    report.reasoning += response.output.flatMap((item) => item.summary ?? []).map((part) => part.text).join('');
  }
  report.noteDropped(response);
  return response;
}

async function toolLoop(run, report) {
  const history = [{ role: 'user', content: question }];
  const stateless = { store: false, include: ['reasoning.encrypted_content'] };
  const chained = run.history === 'chained';

  const first = await respond(run, report, { input: history, ...(chained ? {} : stateless) });
  const outputs = [];
  for (const call of first.output.filter((item) => item.type === 'function_call')) {
    outputs.push({ type: 'function_call_output', call_id: call.call_id, output: await report.weather(call.parsed_arguments) });
  }
  if (chained) {
    await respond(run, report, { input: outputs, previous_response_id: first.id });
  } else {
    await respond(run, report, { input: [...history, ...toResponseInputItems(first.output), ...outputs], ...stateless });
  }
}

const hostedTool = (run, report) => respond(run, report, { input: 'Hello', tools: [{ type: 'web_search' }] });

await playAll({ toolLoop, hostedTool });

// A thread with a tool, through Vercel's AI SDK. It needs: npm install ai @ai-sdk/openai zod
// The SDK reads OPENAI_BASE_URL and OPENAI_API_KEY.
//
// A failed request throws an APICallError, which has the code in data.error.code.
// After retries it throws a RetryError, with that error in lastError.
import { openai } from '@ai-sdk/openai';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';

const model = openai('demo');
const weather = tool({
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => `It is sunny in ${city}.`,
});

const first = await generateText({ model, prompt: 'My name is Ada.' });
const second = await generateText({
  model,
  prompt: 'What is the weather in Oslo?',
  providerOptions: { openai: { previousResponseId: first.response.id } },
  tools: { weather },
  stopWhen: stepCountIs(5),
  include: { responseBody: true }, // keeps the raw response, which has statefuld.dropped
});
console.log(second.text);
console.log(second.steps.flatMap((step) => step.response.body.statefuld?.dropped ?? []));

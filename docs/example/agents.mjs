// A thread with a tool, through OpenAI's Agents SDK. It needs: npm install @openai/agents zod
// The SDK reads OPENAI_BASE_URL and OPENAI_API_KEY.
import { Agent, run, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';

setTracingDisabled(true); // or the SDK sends traces to OpenAI with your key
const weather = tool({
  name: 'weather',
  description: 'Gives the weather in a city.',
  parameters: z.object({ city: z.string() }),
  execute: ({ city }) => `It is sunny in ${city}.`,
});
const agent = new Agent({ name: 'Assistant', model: 'demo', tools: [weather] });

const first = await run(agent, 'My name is Ada.');
// Without a previousResponseId, the SDK sends the history again at each step, which works too.
const second = await run(agent, 'What is the weather in Oslo?', { previousResponseId: first.lastResponseId });
console.log(second.finalOutput);
console.log(second.rawResponses.flatMap((response) => response.providerData.statefuld?.dropped ?? []));

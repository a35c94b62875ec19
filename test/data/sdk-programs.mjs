// Programs as each library's own guide writes them, with no setting but the environment. Usage: LIBRARY TASK
import { z } from 'zod';

const MODEL = 'fable-5';
const place = z.object({ city: z.string() });
const weather = { name: 'weather', description: 'The weather in a city' };
const forecast = async ({ city }) => `sun in ${city}`;

async function aiSdk(modelOf) {
  const { generateText, Output, stepCountIs, tool } = await import('ai');
  const model = await modelOf();
  const tools = { weather: tool({ ...weather, inputSchema: place, execute: forecast }) };
  return {
    loop: async (prompt) => (await generateText({ model, prompt, tools, stopWhen: stepCountIs(5) })).text,
    json: async (prompt) => (await generateText({ model, prompt, output: Output.object({ schema: place }) })).output,
  };
}

async function langChain(modelOf) {
  const { createAgent, tool } = await import('langchain');
  const model = await modelOf();
  const agent = createAgent({ model, tools: [tool(forecast, { ...weather, schema: place })] });
  return {
    loop: async (content) => (await agent.invoke({ messages: [{ role: 'user', content }] })).messages.at(-1).text,
    json: (prompt) => model.withStructuredOutput(place).invoke(prompt),
  };
}

const LIBRARIES = {
  'ai with OpenAI': () => aiSdk(async () => (await import('@ai-sdk/openai')).openai(MODEL)),
  'ai with Anthropic': () => aiSdk(async () => (await import('@ai-sdk/anthropic')).anthropic(MODEL)),
  'LangChain with OpenAI': () =>
    langChain(async () => new (await import('@langchain/openai')).ChatOpenAI({ model: MODEL })),
  'LangChain with Anthropic': () =>
    langChain(async () => new (await import('@langchain/anthropic')).ChatAnthropic({ model: MODEL })),

  async '@openai/agents'() {
    const { Agent, run, tool } = await import('@openai/agents');
    const agent = (fields) => new Agent({ name: 'Helper', instructions: 'Be brief.', model: MODEL, ...fields });
    const tools = [tool({ ...weather, parameters: place, execute: forecast })];
    return {
      loop: async (prompt) => (await run(agent({ tools }), prompt)).finalOutput,
      // The judge pattern: a history that ends with another agent's answer.
      async json(prompt) {
        const story = { role: 'assistant', status: 'completed', content: [{ type: 'output_text', text: 'A story.' }] };
        return (await run(agent({ outputType: place }), [{ role: 'user', content: prompt }, story])).finalOutput;
      },
    };
  },

  async "Anthropic's tool runner"() {
    const { default: Anthropic } = await import('@anthropic-ai/sdk');
    const { betaZodOutputFormat, betaZodTool } = await import('@anthropic-ai/sdk/helpers/beta/zod');
    const { messages } = new Anthropic().beta;
    const body = (content) => ({ model: MODEL, max_tokens: 1000, messages: [{ role: 'user', content }] });
    const tools = [betaZodTool({ ...weather, inputSchema: place, run: forecast })];
    return {
      loop: async (prompt) => (await messages.toolRunner({ ...body(prompt), tools })).content.at(-1).text,
      json: async (prompt) =>
        (await messages.parse({ ...body(prompt), output_config: { format: betaZodOutputFormat(place) } }))
          .parsed_output,
    };
  },
};

const [library, task] = process.argv.slice(2);
const result = await (await LIBRARIES[library]())[task]('How is Paris?').catch((error) => ({ error: error.message }));
console.log(JSON.stringify(result));

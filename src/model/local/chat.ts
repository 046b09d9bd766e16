import {
  type ChatHistoryItem,
  JinjaTemplateChatWrapper,
  type LlamaModel,
  resolveChatWrapper,
  type Token,
} from 'node-llama-cpp';
import type { Message } from '../types.ts';

/**
 * Returns the function that writes messages in the model's own chat template and tokenizes them.
 * Only the template's text can become special tokens; the messages' text never does.
 */
export function chatTokenizer(model: LlamaModel): (messages: Message[]) => Token[] {
  const template = model.fileInfo.metadata.tokenizer.chat_template;
  const wrapper = template
    ? new JinjaTemplateChatWrapper({ template, tokenizer: model.tokenizer, reasoning: false })
    : resolveChatWrapper(model);
  return (messages) => {
    const chatHistory = messages.map(toHistoryItem);
    if (chatHistory.at(-1)?.type !== 'model') chatHistory.push({ type: 'model', response: [] });
    return wrapper.generateContextState({ chatHistory }).contextText.tokenize(model.tokenizer);
  };
}

function toHistoryItem({ role, content, toolCalls = [] }: Message): ChatHistoryItem {
  if (role !== 'assistant') return { type: role === 'system' ? 'system' : 'user', text: content };
  const calls = toolCalls.map((call) => `${call.name}(${call.arguments})`);
  return { type: 'model', response: [[content, ...calls].filter(Boolean).join('\n')] };
}

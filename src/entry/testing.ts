export { type Script, type ScriptedModelOptions, scriptedModel } from '../model/scripted.ts';
export { type SimulatedModelOptions, simulatedModel } from '../model/simulated.ts';

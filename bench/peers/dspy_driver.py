"""Runs a DSPy optimiser for dspy.ts. Reads the brief, then one request a line."""

import json
import logging
import sys
from typing import Literal

channel, sys.stdout = sys.stdout, sys.stderr

import dspy
import optuna
from dspy.utils.exceptions import AdapterParseError

# The proxy's token budget ends a search long before these do.
UNLIMITED = 100_000
MIPRO_TRIALS = 12
# Few enough that proposing them leaves most of the budget for trials.
MIPRO_CANDIDATES = 3


def send(message):
    print(json.dumps(message), file=channel, flush=True)


def ask(question, **details):
    send({"question": question, **details})
    return json.loads(sys.stdin.readline())


class SchemaLM(dspy.LM):
    """DSPy asks for constrained output only from models that it knows to support it."""

    supports_response_schema = True

    @property
    def supported_params(self):
        return {*super().supported_params, "response_format"}


brief = json.loads(sys.stdin.readline())
names = [field["name"] for field in brief["outputs"]]


def model(max_tokens, temperature):
    return SchemaLM(
        f"openai/{brief['model']}",
        model_type="chat",
        api_base=brief["url"],
        api_key="unused",
        cache=False,
        num_retries=0,
        max_tokens=max_tokens,
        temperature=temperature,
    )


def examples(rows):
    return [dspy.Example(message=row["message"], **row["outputs"]).with_inputs("message") for row in rows]


def seed_program():
    fields = {"message": (str, dspy.InputField())}
    for field in brief["outputs"]:
        kind = Literal[tuple(field["labels"])] if "labels" in field else str
        fields[field["name"]] = (kind, dspy.OutputField())
    return dspy.Predict(dspy.Signature(fields, brief["instruction"]))


def outputs_of(prediction):
    return {name: prediction.get(name) for name in names}


def grade(gold, prediction, trace=None, pred_name=None, pred_trace=None):
    return dspy.Prediction(**ask("grade", message=gold.message, outputs=outputs_of(prediction)))


def gepa(program, data):
    return dspy.GEPA(
        metric=grade,
        reflection_lm=model(brief["reflectionTokens"], 0.7),
        max_metric_calls=UNLIMITED,
        add_format_failure_as_feedback=True,
        num_threads=1,
        gepa_kwargs={"stop_callbacks": [lambda state: ask("spent")]},
    ).compile(program, **data)


def mipro(program, data):
    return dspy.MIPROv2(
        metric=lambda gold, prediction, trace=None: grade(gold, prediction).score,
        prompt_model=model(brief["reflectionTokens"], 0.7),
        max_labeled_demos=max(4, *(len(field.get("labels", [])) for field in brief["outputs"])),
        max_bootstrapped_demos=2,
        auto=None,
        num_candidates=MIPRO_CANDIDATES,
        init_temperature=0.7,
        num_threads=1,
    ).compile(
        program,
        **data,
        num_trials=MIPRO_TRIALS,
        minibatch=False,
        program_aware_proposer=False,
        data_aware_proposer=False,
    )


def answer(program, message, temperature):
    try:
        return outputs_of(program(message=message, config={"temperature": temperature}))
    except AdapterParseError:
        return None


optuna.logging.set_verbosity(optuna.logging.ERROR)
logging.getLogger("dspy.utils.parallelizer").setLevel(logging.CRITICAL)
dspy.configure(lm=model(brief["maxTokens"], 0), adapter=dspy.JSONAdapter(), max_errors=UNLIMITED)
program = seed_program()
while line := sys.stdin.readline():
    request = json.loads(line)
    if "optimizer" in request:
        data = {"trainset": examples(brief["training"]), "valset": examples(brief["validation"])}
        program = {"GEPA": gepa, "MIPROv2": mipro}[request["optimizer"]](program, data)
        send({"result": f"{len(program.demos)} examples; instruction: {program.signature.instructions}"})
    else:
        send({"result": answer(program, **request)})

/** The loop of harness mode. Its one `task` goes to the agent; each `tool` line calls the tool of that name. */
export const NURSERY_GROW_SPEC = `─── SYMBOLS ───
@maxIterations : number = 8
@patience : number = 3
@iteration : number = 0
@stagnation : number = 0
@improved : boolean = false
@bestScore : any = null
@prompt : string = ""
@spec : string = ""

─── ACTIONS ───
read_state (action):
  tool nrs_read
  on success: @prompt = result.prompt, @bestScore = result.bestScore, @iteration = @iteration + 1

propose_protocols (action):
  task "{{@prompt}}"
  temperature 0.7
  on success: @spec = result
  on failure: @spec = ""

store_protocols (action):
  tool nrs_propose

validate_protocols (action):
  tool nrs_validate

benchmark_protocols (action):
  tool nrs_benchmark

score_protocols (action):
  tool nrs_score
  on success: @improved = result.improved == true

promote_best (action):
  on success: @bestScore = result.bestScore, @stagnation = 0

record_stagnation (action):
  on success: @stagnation = @stagnation + 1

has_improved (condition):
  when @improved

─── TREE ───
root = loop(max: 1000, until: @iteration >= @maxIterations || @stagnation >= @patience) {
  action read_state
  optional { action propose_protocols }
  action store_protocols
  action validate_protocols
  action benchmark_protocols
  action score_protocols
  selector {
    sequence { condition has_improved  action promote_best }
    action record_stagnation
  }
}
`;

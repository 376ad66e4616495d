openapi: 3.1.0
info:
  title: Horizonless
  version: 1.3.0
  description: Weights for a set of actions in the next round, with a proven limit on regret even when nobody knows
    how long the game will last. The server keeps nothing, so every call is safe to repeat. Requests refuse unknown
    fields, and null for an optional field means the same as leaving it out. Replies may gain fields. A reply echoes
    the header X-Request-ID.
paths:
  /v1/weights:
    post:
      operationId: weights
      summary: Weights for the next round
      description: Weights for the next round, from each action's cumulative loss, with a horizon or with your own
        loss.
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WeightsRequest'
            example:
              strategy:
                algorithm: minimax
                horizon:
                  type: power_law
                  d: 2.35
              cumulative_losses:
                a: 2
                b: 7
              round: 10
      responses:
        '200':
          description: Weights for the next round
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WeightsReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/weights/batch:
    post:
      operationId: weights_batch
      summary: Weights for many games
      description: Many games under one strategy. They may differ in size and round; one bad game refuses them all.
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BatchRequest'
            example:
              strategy:
                algorithm: exp_weights
              games:
              - cumulative_losses:
                - 2
                - 7
                - 4
                round: 10
              - cumulative_losses:
                  a: 40
                  b: 38.5
                round: 101
                seed: 7
      responses:
        '200':
          description: Weights for many games
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/point:
    post:
      operationId: point
      summary: The next point in a ball
      description: The point to play next in a ball, against linear losses.
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PointRequest'
            example:
              strategy:
                algorithm: ball
              cumulative_gradient:
              - 2.2
              - 1.9
              - -0.8
              round: 10
      responses:
        '200':
          description: The next point in a ball
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PointReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/guarantee:
    post:
      operationId: guarantee
      summary: A regret bound in numbers
      description: The most regret that a strategy can have after a number of rounds, and what that rests on.
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/GuaranteeRequest'
            example:
              strategy:
                algorithm: exp_weights
              actions: 10
              rounds: 1000
      responses:
        '200':
          description: A regret bound in numbers
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GuaranteeReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/games/solve:
    post:
      operationId: solve
      summary: Solve a small game
      description: The exact value and an optimal play of a small game, for any finite loss space and finite horizon.
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SolveRequest'
            example:
              cumulative_losses:
              - 1
              - 1
              - 2
              round: 3
              horizon:
                type: fixed
                rounds: 4
              loss_space: one_winner
      responses:
        '200':
          description: Solve a small game
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SolveReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/games/audit:
    post:
      operationId: audit
      summary: A strategy's exact worst case
      description: 'A strategy''s exact worst-case regret in a small game, and a sequence of losses that attains
        it.


        With a `delay`, the strategy sees each round''s losses exactly that many rounds late.'
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AuditRequest'
            example:
              strategy:
                algorithm: anytime_two
              actions: 2
              rounds: 6
              loss_space: binary
      responses:
        '200':
          description: A strategy's exact worst case
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/step:
    post:
      operationId: step
      summary: Learn, with a state that you carry
      description: 'Learn from any number of rounds, and get the weights for the next one. The caller carries the
        state.


        In order: `experts` join, the observations are learned, and `remove` applies.'
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StepRequest'
            example:
              strategy:
                algorithm: auto
              observations:
              - forecasts:
                  gam: 61.2
                  ar: 60.1
                  gbm: null
                outcome: 60.7
              next_forecasts:
                gam: 62.0
                ar: 61.0
                gbm: 63.1
      responses:
        '200':
          description: Learn, with a state that you carry
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StepReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/replay:
    post:
      operationId: replay
      summary: Backtest on past rounds
      description: 'A backtest: play each strategy over past rounds, each round with what was known before it.


        Send `losses`, `rewards`, or `forecasts` with `outcomes`; or a `table` in place of any of those three.'
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReplayRequest'
            example:
              strategies:
              - algorithm: auto
              - algorithm: adahedge
              experts:
              - gam
              - ar
              forecasts:
              - - 61.2
                - 60.1
              - - 62.0
                - 61.0
              - - 59.5
                - null
              - - 58.8
                - 60.2
              outcomes:
              - 60.7
              - 61.9
              - 59.1
              - 59.0
      responses:
        '200':
          description: Backtest on past rounds
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReplayReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/bandit:
    post:
      operationId: bandit
      summary: Probabilities from the rewards of chosen actions
      description: 'Probabilities for the next pulls, when only the chosen action''s reward is seen.


        The caller keeps sums, which any database can add to atomically, so any number of callers can share one
        game.'
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BanditRequest'
            example:
              strategy:
                algorithm: tracking
              arms:
                red:
                  pulls:
                  - 60
                  - 60
                  reward:
                  - 19
                  - 12
                blue:
                  pulls:
                  - 40
                  - 55
                  reward:
                  - 13
                  - 20
                new: {}
              caps:
                new: 0.1
              seed: 7
              keys:
              - request-81
              - request-82
      responses:
        '200':
          description: Probabilities from the rewards of chosen actions
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BanditReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/bandit/segments:
    post:
      operationId: bandit_segments
      summary: Probabilities for each segment of the traffic
      description: 'Probabilities for each segment of the traffic, such as a language or a kind of task.


        Segments learn from each other as far as their rewards agree, so a small or new one starts from what the
        rest know.'
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SegmentsRequest'
            example:
              strategy:
                algorithm: tracking
              segments:
                de:
                  small:
                    pulls: 40
                    reward: 21
                  large:
                    pulls: 55
                    reward: 44
                pl:
                  small: {}
                  large: {}
      responses:
        '200':
          description: Probabilities for each segment of the traffic
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SegmentsReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/evaluate:
    post:
      operationId: evaluate
      summary: What another policy would have earned
      description: What other policies would have earned per request, from a log of choices, their chances and their
        rewards.
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EvaluateRequest'
            example:
              actions:
              - a
              - a
              - b
              - b
              probabilities:
              - 0.8
              - 0.8
              - 0.2
              - 0.2
              rewards:
              - 1
              - 0
              - 1
              - 0
              counts:
              - 2400
              - 5600
              - 700
              - 1300
              floor: 0.2
              policies:
                always_b:
                  b: 1
                even:
                  a: 0.5
                  b: 0.5
              baseline: even
      responses:
        '200':
          description: What another policy would have earned
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EvaluateReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/combine:
    post:
      operationId: combine
      summary: Combine a table of forecasts
      description: 'Combine each row of a table with what was known when its forecasts were made.


        So one call is both the backtest and today''s forecast. Each column has one entry a row. There is no state,
        and no

        proven bound. The numbers may improve from release to release.'
      security:
      - {}
      - bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CombineRequest'
            example:
              forecasts:
                gam:
                - 61.2
                - 62.0
                - 60.5
                - 59.8
                - 8.1
                - 8.4
                - 8.0
                ar:
                - 60.1
                - 61.5
                - 61.0
                - 60.2
                - 7.7
                - 8.0
                - null
              outcomes:
              - 60.7
              - 61.5
              - 60.9
              - null
              - 7.9
              - 8.3
              - null
              series:
              - north
              - north
              - north
              - north
              - south
              - south
              - south
              times:
              - '2024-12-01'
              - '2024-12-02'
              - '2024-12-03'
              - '2024-12-04'
              - '2024-12-02'
              - '2024-12-03'
              - '2024-12-04'
              quantiles:
              - 0.1
              - 0.9
      responses:
        '200':
          description: Combine a table of forecasts
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CombineReply'
        '400':
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/combine/table:
    post:
      operationId: combine_table
      summary: Combine a table of forecasts, sent as a file
      description: 'Combine a table as it is. It is read by the same rules as at the command, and the reply says
        what each column was taken for. Rows with no outcome are the future. A body may be compressed, with `Content-Encoding:
        gzip`. There is no state, and no proven bound. The numbers may improve from release to release.'
      security:
      - {}
      - bearer: []
      parameters:
      - name: time
        in: query
        allowEmptyValue: true
        description: 'The column of dates or times. Default: guessed.'
        schema:
          type: string
      - name: keep_order
        in: query
        allowEmptyValue: true
        description: Take the rows from the top, whatever their dates say.
        schema:
          default: false
          type: boolean
      - name: dates
        in: query
        allowEmptyValue: true
        description: How to read 01/02/24, where the table leaves that open.
        schema:
          enum:
          - day-first
          - month-first
          - year-first
          type: string
      - name: decimal
        in: query
        allowEmptyValue: true
        description: The decimal mark, where the table leaves that open.
        schema:
          enum:
          - point
          - comma
          type: string
      - name: delay
        in: query
        allowEmptyValue: true
        description: Outcomes come this many of the table's times late, or after a duration such as P2D.
        schema:
          type: string
          default: '0'
      - name: update_every
        in: query
        allowEmptyValue: true
        description: 'Without `cutoffs`: outcomes come in blocks of this many times.'
        schema:
          default: 1
          maximum: 1000000000000
          minimum: 1
          type: integer
      - name: outcome
        in: query
        allowEmptyValue: true
        description: 'The column of what happened. Default: guessed.'
        schema:
          type: string
      - name: experts
        in: query
        allowEmptyValue: true
        description: 'The columns to combine, or in the long form the models. Default: all that look like forecasts.'
        schema:
          items:
            type: string
          type: array
      - name: series
        in: query
        allowEmptyValue: true
        description: 'The columns that name a series. Default: guessed.'
        schema:
          items:
            type: string
          type: array
      - name: no_series
        in: query
        allowEmptyValue: true
        description: The table is one series, whatever its columns are called.
        schema:
          default: false
          type: boolean
      - name: cutoff
        in: query
        allowEmptyValue: true
        description: 'The column of the last time whose outcome was known when a forecast was made. Default: guessed.'
        schema:
          type: string
      - name: no_cutoff
        in: query
        allowEmptyValue: true
        description: No column says when the forecasts were made, or how far ahead.
        schema:
          default: false
          type: boolean
      - name: lead
        in: query
        allowEmptyValue: true
        description: 'In place of a cutoff or of a time: the column of how many of the table''s steps ahead a row
          is.'
        schema:
          type: string
      - name: level
        in: query
        allowEmptyValue: true
        description: 'The column of the quantile that each row is. Default: guessed.'
        schema:
          type: string
      - name: group
        in: query
        allowEmptyValue: true
        description: Series that differ in this column learn nothing from each other.
        schema:
          type: string
      - name: model
        in: query
        allowEmptyValue: true
        description: 'In the long form, the column of whose forecast a row is. Default: guessed.'
        schema:
          type: string
      - name: value
        in: query
        allowEmptyValue: true
        description: 'In the long form, the column of forecasts. Default: guessed.'
        schema:
          type: string
      - name: prior
        in: query
        allowEmptyValue: true
        description: An expert's weight before any evidence, as in gam=2. One left out gets 1.
        schema:
          type: array
          items:
            type: string
      - name: offset
        in: query
        allowEmptyValue: true
        description: Under square loss, also correct the blend's recent bias. The forecast can then lie outside
          the experts'.
        schema:
          default: true
          type: boolean
      - name: set_aside
        in: query
        allowEmptyValue: true
        description: Treat a broken feed or an outlier as absent.
        schema:
          default: true
          type: boolean
      - name: outcome_range
        in: query
        allowEmptyValue: true
        description: The two ends between which forecasts must stay, as in 0,none.
        schema:
          type: array
          items:
            type: string
      - name: champion
        in: query
        allowEmptyValue: true
        description: An expert to be judged against, such as the model now in production.
        schema:
          type: string
      - name: weights
        in: query
        allowEmptyValue: true
        description: Also give each row's weights and offset.
        schema:
          default: false
          type: boolean
      - name: only_pending
        in: query
        allowEmptyValue: true
        description: Give only the rows that have no outcome.
        schema:
          default: false
          type: boolean
      - name: interval
        in: query
        allowEmptyValue: true
        description: The width of an interval to give, as a percentage such as 80.
        schema:
          items:
            type: number
          type: array
      - name: quantiles
        in: query
        allowEmptyValue: true
        description: Quantiles to give, such as 0.9.
        schema:
          items:
            exclusiveMaximum: 1
            exclusiveMinimum: 0
            type: number
          type: array
      - name: loss
        in: query
        allowEmptyValue: true
        description: 'Default: square.'
        schema:
          enum:
          - square
          - absolute
          - pinball
          type: string
      - name: quantile
        in: query
        allowEmptyValue: true
        description: That of pinball loss. Under another loss, a quantile to give.
        schema:
          items:
            exclusiveMaximum: 1
            exclusiveMinimum: 0
            type: number
          type: array
      - name: own_quantiles
        in: query
        allowEmptyValue: true
        description: Blend in the columns that hold a model's own quantiles, such as `AutoETS-lo-80`, at the levels
          to give.
        schema:
          default: true
          type: boolean
      - name: scores_by
        in: query
        allowEmptyValue: true
        description: Also give each model's scores for each value of these, as `scores_by`.
        schema:
          items:
            enum:
            - series
            - lead
            - cutoff
            type: string
          type: array
      - name: compact
        in: query
        allowEmptyValue: true
        description: 'For a caller that has kept its table: give each row''s place in it as `row`, and the new columns.


          Where cutoffs were inferred, `cutoff_row` is the row whose time is this one''s cutoff, or -1.

          With `weights`, also its `series`, `time`, `cutoff`, `level` and `outcome` as they were read. With a `champion`
          too,

          its `lead`, `loss` and `champion_loss`. JSON has them in `columns`, in place of `rows`.'
        schema:
          default: false
          type: boolean
      - name: spelling
        in: query
        allowEmptyValue: true
        description: 'How a message names these parameters: as `?cutoff=`, or as Python''s `cutoff=`.


          With `keywords`, as in Python, a `quantile` with no `loss` implies pinball loss. The models must forecast
          it.'
        schema:
          default: query
          enum:
          - query
          - keywords
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties:
                type: array
                items: {}
            example:
              unique_id:
              - north
              - north
              - north
              - north
              - south
              - south
              - south
              ds:
              - '2024-12-01'
              - '2024-12-02'
              - '2024-12-03'
              - '2024-12-04'
              - '2024-12-02'
              - '2024-12-03'
              - '2024-12-04'
              y:
              - 60.7
              - 61.5
              - 60.9
              - null
              - 7.9
              - 8.3
              - null
              gam:
              - 61.2
              - 62.0
              - 60.5
              - 59.8
              - 8.1
              - 8.4
              - 8.0
              ar:
              - 60.1
              - 61.5
              - 61.0
              - 60.2
              - 7.7
              - 8.0
              - null
          text/csv:
            schema:
              type: string
            example: 'unique_id,ds,y,gam,ar

              north,2024-12-01,60.7,61.2,60.1

              north,2024-12-02,61.5,62.0,61.5

              north,2024-12-03,60.9,60.5,61.0

              north,2024-12-04,,59.8,60.2

              south,2024-12-02,7.9,8.1,7.7

              south,2024-12-03,8.3,8.4,8.0

              south,2024-12-04,,8.0,'
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              description: Any other part is a parameter, for those too long for a URL.
              properties:
                table:
                  type: string
                  format: binary
                future:
                  type: string
                  format: binary
                  description: More forecasts, with no outcome yet.
              required:
              - table
      responses:
        '200':
          description: 'By `Accept`: a report; or the rows sent, in their order, with the new columns. Parquet also
            has the report, less its rows, in its metadata under `horizonless`.'
          headers:
            Horizonless-Warnings:
              description: The codes of any warnings.
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TableReply'
            text/csv:
              schema:
                type: string
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
        '400':
          description: The body is damaged, or is not of its stated type.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The body stalled.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body, or the table in it, is over a limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '414':
          description: The URL is over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is of another type, or is compressed in another way.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The request is refused; `code` says why.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The headers are over the limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: A fault of the service.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/algorithms:
    get:
      operationId: algorithms
      summary: Each algorithm's parameters, defaults, routes and source
      description: Each algorithm's parameters, defaults, routes and source.
      responses:
        '200':
          description: Each algorithm's parameters, defaults, routes and source
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlgorithmsReply'
        '401':
          description: The service has an API key, and the bearer token is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - {}
      - bearer: []
  /healthz:
    get:
      operationId: health
      summary: Whether the service is up, and its version
      description: Whether the service is up, and its version.
      responses:
        '200':
          description: Whether the service is up, and its version
          content:
            application/json:
              schema:
                type: object
                properties:
                  status:
                    type: string
                  version:
                    type: string
                required:
                - status
                - version
              example:
                status: ok
                version: 1.3.0
  /metrics:
    get:
      operationId: metrics
      summary: Counts and latency, for Prometheus
      description: Counts and latency, for Prometheus.
      responses:
        '200':
          description: Counts and latency, for Prometheus
          content:
            text/plain:
              schema:
                type: string
  /openapi.yaml:
    get:
      operationId: openapi
      summary: This document
      description: This document.
      responses:
        '200':
          description: This document
          content:
            text/yaml:
              schema: {}
components:
  schemas:
    AbsoluteLoss:
      additionalProperties: false
      description: "|forecast \u2212 outcome|"
      properties:
        type:
          const: absolute
          type: string
      required:
      - type
      title: AbsoluteLoss
      type: object
    AdaHedge:
      additionalProperties: false
      description: Exponential weights that tune their own rate, in any units, with a regret bound from the data
        seen.
      properties:
        algorithm:
          const: adahedge
          type: string
        forget:
          anyOf:
          - exclusiveMaximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: 0.0
          description: 'For a learner: the share of the past to drop before each update. Above 0 it voids any bound.'
      required:
      - algorithm
      title: AdaHedge
      type: object
    AlgorithmEntry:
      properties:
        algorithm:
          type: string
        description:
          type: string
        source:
          type: string
        routes:
          description: The routes that take it.
          items:
            type: string
          type: array
        parameters:
          additionalProperties:
            type: string
          description: What each parameter means.
          type: object
        defaults:
          additionalProperties: true
          description: Each parameter's value when only `algorithm` is sent.
          type: object
        horizons:
          description: The types of horizon that it takes.
          items:
            type: string
          type: array
      required:
      - algorithm
      - description
      - source
      - routes
      - parameters
      - defaults
      - horizons
      title: AlgorithmEntry
      type: object
    AlgorithmsReply:
      properties:
        algorithms:
          items:
            $ref: '#/components/schemas/AlgorithmEntry'
          type: array
      required:
      - algorithms
      title: AlgorithmsReply
      type: object
    Anytime:
      additionalProperties: false
      description: "For any bounded losses, with no horizon: regret is at most \u03B3\u221AS after every round S.\
        \ Optimal for two actions."
      properties:
        algorithm:
          const: anytime
          type: string
      required:
      - algorithm
      title: Anytime
      type: object
    AnytimeTwo:
      additionalProperties: false
      description: '`anytime` for exactly two actions: the least regret that any strategy can promise in every round
        at once.'
      properties:
        algorithm:
          const: anytime_two
          type: string
      required:
      - algorithm
      title: AnytimeTwo
      type: object
    Arm:
      additionalProperties: false
      description: Sums over the pulls whose reward is known. Each is a number, or a list by period, oldest first.
      properties:
        pulls:
          anyOf:
          - oneOf:
            - maximum: 1000000000000
              type: number
            - items:
                maximum: 1000000000000
                type: number
              maxItems: 10000
              type: array
          - type: 'null'
          default: 0.0
        reward:
          anyOf:
          - oneOf:
            - type: number
            - items:
                type: number
              maxItems: 10000
              type: array
          - type: 'null'
          default: 0.0
          description: 'For `tracking` and `thompson`: the sum of the rewards. It may be null only if there are
            no pulls.'
        squares:
          anyOf:
          - oneOf:
            - type: number
            - items:
                type: number
              maxItems: 10000
              type: array
          - type: 'null'
          description: 'For `tracking`: the sum of their squares. Default: each lay at an end of `reward_range`,
            as a click does.'
        weighted_loss:
          anyOf:
          - oneOf:
            - type: number
            - items:
                type: number
              maxItems: 10000
              type: array
          - type: 'null'
          default: 0.0
          description: "For `tsallis_inf`: the sum of (high \u2212 reward) / probability.\n\nWith lists, an arm\
            \ is also charged the leader's loss for the periods before its first, which voids the bound."
      title: Arm
      type: object
    ArmEstimate:
      properties:
        mean:
          description: Its mean reward now, in the rewards' units.
          type: number
        low:
          type: number
        high:
          description: 'With `low`, a 90% credible interval. It explains the traffic, and is no test: for a verdict
            use /v1/evaluate.'
          type: number
      required:
      - mean
      - low
      - high
      title: ArmEstimate
      type: object
    AuditReply:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        worst_regret:
          description: The largest regret after the last round, over every sequence from the loss space.
          type: number
        losses:
          description: 'A sequence that attains it: one loss vector a round.'
          items:
            items:
              type: number
            type: array
          type: array
        regret_bound:
          anyOf:
          - type: number
          - type: 'null'
          description: What /v1/guarantee promises for this game; null where no theorem applies.
      required:
      - strategy
      - worst_regret
      - losses
      - regret_bound
      title: AuditReply
      type: object
    AuditRequest:
      additionalProperties: false
      description: 'A strategy''s exact worst-case regret in a small game, and a sequence of losses that attains
        it.


        With a `delay`, the strategy sees each round''s losses exactly that many rounds late.'
      properties:
        strategy:
          discriminator:
            mapping:
              anytime: '#/components/schemas/Anytime'
              anytime_two: '#/components/schemas/AnytimeTwo'
              exp_weights: '#/components/schemas/ExpWeights'
              first_order: '#/components/schemas/FirstOrder'
              fpl: '#/components/schemas/Fpl'
              minimax: '#/components/schemas/Minimax'
              near_minimax: '#/components/schemas/NearMinimax'
            propertyName: algorithm
          oneOf:
          - $ref: '#/components/schemas/ExpWeights'
          - $ref: '#/components/schemas/Minimax'
          - $ref: '#/components/schemas/Fpl'
          - $ref: '#/components/schemas/FirstOrder'
          - $ref: '#/components/schemas/Anytime'
          - $ref: '#/components/schemas/AnytimeTwo'
          - $ref: '#/components/schemas/NearMinimax'
        actions:
          maximum: 1000000
          minimum: 1
          type: integer
        rounds:
          description: How many rounds are played.
          maximum: 1000000000000
          minimum: 1
          type: integer
        loss_space:
          description: 'What the adversary may play each round: `basis` (one action loses 1), `one_winner` (all
            but one lose 1), `binary` (any loses 0 or 1), or a list of loss vectors.'
          oneOf:
          - enum:
            - basis
            - one_winner
            - binary
            type: string
          - items:
              items:
                maximum: 1
                minimum: 0
                type: number
              minItems: 1
              type: array
            minItems: 1
            type: array
        prior:
          anyOf:
          - items:
              exclusiveMinimum: 0
              type: number
            minItems: 1
            type: array
          - type: 'null'
          description: 'For `exp_weights`: each action''s weight before any loss, in any units.'
      required:
      - strategy
      - actions
      - rounds
      - loss_space
      title: AuditRequest
      type: object
    Auto:
      additionalProperties: false
      description: 'Nothing to tune: ml_poly over an ensemble of long and short memories. Chosen empirically; no
        bound.'
      properties:
        algorithm:
          const: auto
          type: string
      required:
      - algorithm
      title: Auto
      type: object
    Ball:
      additionalProperties: false
      description: "Picks a point in a ball against linear losses: the mean of \u2212W/\u221A(\u2016W\u2016\xB2\
        \ + T \u2212 t + 1) over the horizon."
      properties:
        algorithm:
          const: ball
          type: string
        horizon:
          anyOf:
          - discriminator:
              mapping:
                fixed: '#/components/schemas/Fixed'
                geometric: '#/components/schemas/Geometric'
                last_round: '#/components/schemas/LastRound'
                power_law: '#/components/schemas/PowerLaw'
                table: '#/components/schemas/Table'
                uniform: '#/components/schemas/Uniform'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/PowerLaw'
            - $ref: '#/components/schemas/Fixed'
            - $ref: '#/components/schemas/Geometric'
            - $ref: '#/components/schemas/Uniform'
            - $ref: '#/components/schemas/Table'
            - $ref: '#/components/schemas/LastRound'
          - type: 'null'
          description: 'The distribution of the last round. Default: type power_law, d 2.0.'
      required:
      - algorithm
      title: Ball
      type: object
    BanditReply:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        probabilities:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          description: In the shape of `arms`.
        estimates:
          anyOf:
          - items:
              $ref: '#/components/schemas/ArmEstimate'
            type: array
          - additionalProperties:
              $ref: '#/components/schemas/ArmEstimate'
            type: object
          description: For `tracking` and `thompson`, in the shape of `arms`.
        choices:
          description: One for each of `keys`, in order.
          items:
            $ref: '#/components/schemas/Choice'
          type: array
        regret_bound:
          anyOf:
          - type: number
          - type: 'null'
          description: 'For `tsallis_inf` with no floor or cap: the most expected regret after these pulls, if each
            reward was known

            before the next pull, no arm joined, and the rewards did not depend on earlier choices.'
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
      required:
      - strategy
      - probabilities
      - choices
      - regret_bound
      - warnings
      title: BanditReply
      type: object
    BanditRequest:
      additionalProperties: false
      description: 'Probabilities for the next pulls, when only the chosen action''s reward is seen.


        The caller keeps sums, which any database can add to atomically, so any number of callers can share one
        game.'
      properties:
        strategy:
          discriminator:
            mapping:
              thompson: '#/components/schemas/Thompson'
              tracking: '#/components/schemas/Tracking'
              tsallis_inf: '#/components/schemas/TsallisInf'
            propertyName: algorithm
          oneOf:
          - $ref: '#/components/schemas/Tracking'
          - $ref: '#/components/schemas/Thompson'
          - $ref: '#/components/schemas/TsallisInf'
        arms:
          oneOf:
          - items:
              $ref: '#/components/schemas/Arm'
            maxItems: 10000
            minItems: 1
            type: array
          - additionalProperties:
              $ref: '#/components/schemas/Arm'
            maxProperties: 10000
            minProperties: 1
            type: object
        reward_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The least and the most that one pull can pay. Default: [0, 1].'
        floor:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: 0.0
          description: "The least probability of any arm: P becomes floor + (1 \u2212 N \xB7 floor) P. Above 0 it\
            \ voids the bound."
        caps:
          anyOf:
          - oneOf:
            - items:
                anyOf:
                - maximum: 1
                  minimum: 0
                  type: number
                - type: 'null'
              type: array
            - additionalProperties:
                anyOf:
                - maximum: 1
                  minimum: 0
                  type: number
                - type: 'null'
              type: object
          - type: 'null'
          description: 'The most probability of each arm, in the shape of `arms`. One that is left out or null has
            no cap.


            The excess goes to the others in proportion to what they have above the floor, or evenly if they have
            none. If

            they have under 5% together, it goes by their chances among themselves. Caps void the bound.'
        seed:
          anyOf:
          - maximum: 9007199254740991
            minimum: 0
            type: integer
          - type: 'null'
          description: Needed with `keys`.
        keys:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Draw an arm for each, such as the id of a request. With the same probabilities, a key repeats
            its draw.
        sticky:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: Draw so that a key, such as a user's id, keeps its arm as far as the probabilities allow.
            It needs named arms.
      required:
      - strategy
      - arms
      title: BanditRequest
      type: object
    Baseline:
      properties:
        total_loss:
          type: number
        mean_loss:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - total_loss
      - mean_loss
      title: Baseline
      type: object
    Baselines:
      properties:
        average:
          $ref: '#/components/schemas/Baseline'
          description: Equal weights for the experts present.
        best_expert:
          anyOf:
          - $ref: '#/components/schemas/BestExpert'
          - type: 'null'
          description: The best of those present in every scored round. Null if there is none.
      required:
      - average
      - best_expert
      title: Baselines
      type: object
    BatchReply:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        results:
          description: One for each game, in order.
          items:
            $ref: '#/components/schemas/Decision'
          type: array
      required:
      - strategy
      - results
      title: BatchReply
      type: object
    BatchRequest:
      additionalProperties: false
      description: Many games under one strategy. They may differ in size and round; one bad game refuses them all.
      properties:
        strategy:
          discriminator:
            mapping:
              anytime: '#/components/schemas/Anytime'
              anytime_two: '#/components/schemas/AnytimeTwo'
              exp_weights: '#/components/schemas/ExpWeights'
              first_order: '#/components/schemas/FirstOrder'
              fpl: '#/components/schemas/Fpl'
              minimax: '#/components/schemas/Minimax'
              near_minimax: '#/components/schemas/NearMinimax'
              scale_free: '#/components/schemas/ScaleFree'
            propertyName: algorithm
          oneOf:
          - $ref: '#/components/schemas/ExpWeights'
          - $ref: '#/components/schemas/Minimax'
          - $ref: '#/components/schemas/Fpl'
          - $ref: '#/components/schemas/FirstOrder'
          - $ref: '#/components/schemas/Anytime'
          - $ref: '#/components/schemas/AnytimeTwo'
          - $ref: '#/components/schemas/NearMinimax'
          - $ref: '#/components/schemas/ScaleFree'
        games:
          items:
            $ref: '#/components/schemas/Game'
          type: array
        loss_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The least and the most that an action can lose in one round. Default: [0, 1]. `scale_free`
            needs none.'
      required:
      - strategy
      - games
      title: BatchRequest
      type: object
    BestBlend:
      properties:
        weights:
          additionalProperties:
            type: number
          type: object
        ratio:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - weights
      - ratio
      title: BestBlend
      type: object
    BestExpert:
      properties:
        total_loss:
          type: number
        mean_loss:
          anyOf:
          - type: number
          - type: 'null'
        name:
          type: string
        index:
          description: In place of `name`, if the experts have none.
          type: integer
      required:
      - total_loss
      - mean_loss
      title: BestExpert
      type: object
    BestSwitching:
      properties:
        total_loss:
          type: number
        mean_loss:
          type: number
        runs:
          description: The first expert, and then each change.
          items:
            $ref: '#/components/schemas/Run'
          type: array
      required:
      - total_loss
      - mean_loss
      - runs
      title: BestSwitching
      type: object
    Caution:
      description: 'A warning: the answer is valid, yet probably not what you meant.'
      properties:
        code:
          enum:
          - unknown_expert
          - one_expert_observed
          - wild_value
          - state_too_large
          - short_history
          - missing_sum
          - similar_names
          - table_changed
          - column_left_out
          - changed_input
          - little_overlap
          type: string
        detail:
          type: string
      required:
      - code
      - detail
      title: Caution
      type: object
    Champion:
      properties:
        name:
          type: string
        series:
          description: Those that count in `ratio`.
          type: integer
        series_better:
          description: Those of them in which the combination had the lower loss.
          type: integer
        cutoffs:
          description: Those at which both were scored, and either had any loss.
          type: integer
        cutoffs_better:
          description: Those of them at which the combination had the lower loss, summed over the series.
          type: integer
        loss:
          description: What the two are judged by.
          enum:
          - square
          - absolute
          - pinball
          type: string
        ratio:
          anyOf:
          - type: number
          - type: 'null'
          description: Of the combination over the champion. Where all outcomes are 0, both have the median series'
            loss added.
        low:
          anyOf:
          - type: number
          - type: 'null'
        high:
          anyOf:
          - type: number
          - type: 'null'
          description: With `low`, a 95% interval for `ratio`. Null with too few cutoffs.
        verdict:
          enum:
          - better
          - worse
          - unclear
          type: string
      required:
      - name
      - series
      - series_better
      - cutoffs
      - cutoffs_better
      - loss
      - ratio
      - low
      - high
      - verdict
      title: Champion
      type: object
    Choice:
      properties:
        key:
          type: string
        action_index:
          type: integer
        action_name:
          type: string
        probability:
          description: Of the arm drawn. Keep it for /v1/evaluate, and for `weighted_loss`.
          type: number
      required:
      - key
      - probability
      title: Choice
      type: object
    CombineReply:
      properties:
        rows:
          description: 'With `only_pending`: the rows that the columns hold.'
          items:
            type: integer
          type: array
        forecast:
          description: In the order sent. Null where nobody is present.
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
        quantiles:
          description: In the order asked.
          items:
            $ref: '#/components/schemas/Quantile'
          type: array
        weights:
          additionalProperties:
            items:
              anyOf:
              - type: number
              - type: 'null'
            type: array
          type: object
        offset:
          description: '`forecast` less the sum of each weight times its expert''s forecast.'
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
        scores:
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
          description: Over the rows that have an outcome. Null if none has.
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
      required:
      - forecast
      - scores
      - warnings
      title: CombineReply
      type: object
    CombineRequest:
      additionalProperties: false
      description: 'Combine each row of a table with what was known when its forecasts were made.


        So one call is both the backtest and today''s forecast. Each column has one entry a row. There is no state,
        and no

        proven bound. The numbers may improve from release to release.'
      properties:
        delay:
          anyOf:
          - oneOf:
            - minLength: 3
              pattern: ^P(?:([0-9]{1,6})W)?(?:([0-9]{1,6})D)?(?:T(?:([0-9]{1,6})H)?(?:([0-9]{1,6})M)?(?:([0-9]{1,6}(?:\.[0-9]+)?)S)?)?$
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
          - type: 'null'
          default: 0
          description: 'How late outcomes come: a count of the group''s distinct times, or with dates an ISO 8601
            duration such as P2D.'
        update_every:
          anyOf:
          - maximum: 1000000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: 1
          description: 'Without `cutoffs`: outcomes come in blocks of this many times.'
        prior:
          anyOf:
          - additionalProperties:
              minimum: 0
              type: number
            type: object
          - type: 'null'
          description: What to believe before there is evidence. A name left out gets 1. With 0 an expert is scored,
            never blended.
        offset:
          anyOf:
          - type: boolean
          - type: 'null'
          default: true
          description: Under square loss, also correct the blend's recent bias. The forecast can then lie outside
            the experts'.
        set_aside:
          anyOf:
          - type: boolean
          - type: 'null'
          default: true
          description: Treat a broken feed or an outlier as absent.
        outcome_range:
          anyOf:
          - items:
              anyOf:
              - maximum: 1.0e+150
                minimum: -1.0e+150
                type: number
              - type: 'null'
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: '[low, high], with null for no limit.


            By default a row stays at 0 or more if half its forecasts and all its series'' known outcomes do. Its
            forecast

            also stays at most 1 if its forecasts do, and those outcomes are all 0 or 1.'
        champion:
          anyOf:
          - type: string
          - type: 'null'
          description: An expert to be judged against, such as the model now in production.
        weights:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: Also give each row's weights and offset.
        only_pending:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: Give only the rows that have no outcome.
        loss:
          anyOf:
          - discriminator:
              mapping:
                absolute: '#/components/schemas/AbsoluteLoss'
                log: '#/components/schemas/LogLoss'
                percentage: '#/components/schemas/PercentageLoss'
                pinball: '#/components/schemas/PinballLoss'
                square: '#/components/schemas/SquareLoss'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/SquareLoss'
            - $ref: '#/components/schemas/AbsoluteLoss'
            - $ref: '#/components/schemas/PercentageLoss'
            - $ref: '#/components/schemas/LogLoss'
            - $ref: '#/components/schemas/PinballLoss'
          - type: 'null'
          description: '`square`, which is the default, `absolute` or `pinball`. Leave it out beside `levels`.'
        quantiles:
          anyOf:
          - items:
              exclusiveMaximum: 1
              exclusiveMinimum: 0
              type: number
            maxItems: 200
            type: array
          - type: 'null'
          description: Levels at which to give quantiles of the outcome, learned from the combination's own errors.
        forecasts:
          additionalProperties:
            items:
              anyOf:
              - type: number
              - type: 'null'
            type: array
          description: A column for each expert. A null is an absence.
          minProperties: 1
          type: object
        outcomes:
          description: Null where not known, or not yet.
          items:
            anyOf:
            - type: number
            - type: 'null'
          minItems: 1
          type: array
        series:
          anyOf:
          - items:
              oneOf:
              - type: string
              - type: integer
            type: array
          - type: 'null'
          description: 'Default: one series, or one for each group.'
        times:
          anyOf:
          - items:
              oneOf:
              - type: string
              - maximum: 4611686018427387904
                minimum: -4611686018427387904
                type: integer
            type: array
          - type: 'null'
          description: 'What time the row is about: integers, or ISO 8601. Default: the row''s place within its
            series and level.'
        cutoffs:
          anyOf:
          - items:
              anyOf:
              - oneOf:
                - type: string
                - maximum: 4611686018427387904
                  minimum: -4611686018427387904
                  type: integer
              - type: 'null'
            type: array
          - type: 'null'
          description: 'The last time known when its forecasts were made.


            With no outcome, null is its series'' latest time that has one; or its group''s, if the series has had
            that cutoff

            already or has no outcome.'
        levels:
          anyOf:
          - items:
              exclusiveMaximum: 1
              exclusiveMinimum: 0
              type: number
            type: array
          - type: 'null'
          description: The row is this quantile of a forecast, and is judged by pinball loss.
        groups:
          anyOf:
          - items:
              oneOf:
              - type: string
              - type: integer
            type: array
          - type: 'null'
          description: Series in different groups learn nothing from each other.
      required:
      - forecasts
      - outcomes
      title: CombineRequest
      type: object
    Coverage:
      properties:
        level:
          type: number
        share:
          anyOf:
          - type: number
          - type: 'null'
          description: Of the outcomes, those at or below that quantile.
      required:
      - level
      - share
      title: Coverage
      type: object
    Decision:
      properties:
        action_index:
          type: integer
        action_name:
          type: string
        probabilities:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          description: Each action's weight, in the shape of `cumulative_losses`.
      required:
      - probabilities
      title: Decision
      type: object
    Estimate:
      additionalProperties: false
      description: Sample as the paper does, in place of the exact answer. For `minimax` and `fpl`.
      properties:
        draws:
          anyOf:
          - maximum: 1000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: 10000
          description: How many random playouts to average.
        seed:
          anyOf:
          - maximum: 9007199254740991
            minimum: 0
            type: integer
          - type: 'null'
          default: 0
          description: Seeds the playouts, so that the reply repeats.
      title: Estimate
      type: object
    EvaluateReply:
      properties:
        rows:
          description: Requests, with `counts` added up.
          type: integer
        logged:
          description: The log's own mean reward.
          type: number
        policies:
          additionalProperties:
            $ref: '#/components/schemas/PolicyValue'
          type: object
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
      required:
      - rows
      - logged
      - policies
      - warnings
      title: EvaluateReply
      type: object
    EvaluateRequest:
      additionalProperties: false
      description: What other policies would have earned per request, from a log of choices, their chances and their
        rewards.
      properties:
        actions:
          description: What was chosen. An index is the same as its digits.
          items:
            oneOf:
            - type: string
            - type: integer
          minItems: 1
          type: array
        probabilities:
          description: The chance with which each row's action was chosen, which is above 0.
          items:
            maximum: 1
            minimum: 0
            type: number
          type: array
        rewards:
          items:
            type: number
          type: array
        counts:
          anyOf:
          - items:
              maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          description: 'How many requests, each with this very action, probability and reward, a row stands for.
            Default: one.'
        reward_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The least and the most that one request can pay. Default: [0, 1].'
        floor:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: 0.0
          description: The least chance that any of the policies' actions had in any row. It narrows the intervals.
        policies:
          additionalProperties:
            oneOf:
            - additionalProperties:
                maximum: 1
                minimum: 0
                type: number
              type: object
            - items:
                maximum: 1
                minimum: 0
                type: number
              type: array
          description: Each has chances by action, which sum to 1, with 0 for one not named; or its chance of each
            row's action.
          maxProperties: 1000
          minProperties: 1
          type: object
        baseline:
          anyOf:
          - type: string
          - type: 'null'
          description: The name of one of `policies`. Each other then has a `lift` over it.
      required:
      - actions
      - probabilities
      - rewards
      - policies
      title: EvaluateRequest
      type: object
    ExpWeights:
      additionalProperties: false
      description: "Exponential weights (Hedge): the mean of softmax(\u2212\u03B7_T M) over the horizon T. For any\
        \ bounded losses."
      properties:
        algorithm:
          const: exp_weights
          type: string
        horizon:
          anyOf:
          - discriminator:
              mapping:
                fixed: '#/components/schemas/Fixed'
                geometric: '#/components/schemas/Geometric'
                last_round: '#/components/schemas/LastRound'
                power_law: '#/components/schemas/PowerLaw'
                table: '#/components/schemas/Table'
                uniform: '#/components/schemas/Uniform'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/PowerLaw'
            - $ref: '#/components/schemas/Fixed'
            - $ref: '#/components/schemas/Geometric'
            - $ref: '#/components/schemas/Uniform'
            - $ref: '#/components/schemas/Table'
            - $ref: '#/components/schemas/LastRound'
          - type: 'null'
          description: 'The distribution of the last round. Default: type power_law, d 4.0.'
        delay:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: 0
          description: The most earlier rounds whose losses are not yet in the sums. `round` is still the true round.
        b:
          anyOf:
          - maximum: 1.0e+30
            minimum: 1.0e-30
            type: number
          - type: 'null'
          description: "\u03B7_T = \u221A(b ln N / T). Default: (4d\u22122)/(d\u22123/2) for power_law, 4 for last_round,\
            \ else 8; over 1 + 2\xB7delay."
      required:
      - algorithm
      title: ExpWeights
      type: object
    FieldError:
      properties:
        field:
          description: A JSON Pointer into the request as sent.
          type: string
        message:
          type: string
      required:
      - field
      - message
      title: FieldError
      type: object
    FirstOrder:
      additionalProperties: false
      description: Exponential weights whose regret grows with the best action's loss, and not with the rounds.
      properties:
        algorithm:
          const: first_order
          type: string
        horizon:
          anyOf:
          - discriminator:
              mapping:
                power_law: '#/components/schemas/PowerLaw'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/PowerLaw'
          - type: 'null'
          description: 'The distribution of the best action''s final loss. Default: type power_law, d 3.914213562373095.'
      required:
      - algorithm
      title: FirstOrder
      type: object
    Fixed:
      additionalProperties: false
      description: The game ends at a known round.
      properties:
        type:
          const: fixed
          type: string
        rounds:
          description: The last round.
          maximum: 1000000000000
          minimum: 1
          type: integer
      required:
      - type
      - rounds
      title: Fixed
      type: object
    FixedShare:
      additionalProperties: false
      description: Follows a best action that changes, with a bound for any number of switches. Nothing to tune
        but loss_range.
      properties:
        algorithm:
          const: fixed_share
          type: string
      required:
      - algorithm
      title: FixedShare
      type: object
    ForecastObservation:
      additionalProperties: false
      properties:
        ticket:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: The `ticket` of the reply that issued this round, unchanged. Beside `forecasts` it is refused.
        played:
          anyOf:
          - oneOf:
            - items:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              minItems: 1
              type: array
            - additionalProperties:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              type: object
          - type: 'null'
          description: 'Without a ticket: the probabilities really used, if the outcome came late. What they cost
            joins the bound.'
        forecasts:
          description: Each expert's forecast for one round.
          oneOf:
          - items:
              anyOf:
              - type: number
              - type: 'null'
            minItems: 1
            type: array
          - additionalProperties:
              anyOf:
              - type: number
              - type: 'null'
            type: object
        outcome:
          anyOf:
          - type: number
          - type: 'null'
          description: 'What happened. Null for an outcome that will never be known: the round passes and teaches
            nothing.'
      required:
      - forecasts
      - outcome
      title: ForecastObservation
      type: object
    Fpl:
      additionalProperties: false
      description: 'Follow the perturbed leader: each action''s exact chance to lead once uniform noise is added.'
      properties:
        algorithm:
          const: fpl
          type: string
        horizon:
          anyOf:
          - discriminator:
              mapping:
                fixed: '#/components/schemas/Fixed'
                last_round: '#/components/schemas/LastRound'
                power_law: '#/components/schemas/PowerLaw'
                table: '#/components/schemas/Table'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/PowerLaw'
            - $ref: '#/components/schemas/Fixed'
            - $ref: '#/components/schemas/Table'
            - $ref: '#/components/schemas/LastRound'
          - type: 'null'
          description: 'The distribution of the last round. Default: type power_law, d 1.8660254037844386.'
        b:
          anyOf:
          - maximum: 1.0e+30
            minimum: 1.0e-30
            type: number
          - type: 'null'
          description: "The noise is uniform on [0, \u221A(bTN)]. Default: (d\u22123/2)/((d\u22121/2)(d\u22121))\
            \ for power_law, else 1."
      required:
      - algorithm
      title: Fpl
      type: object
    Game:
      additionalProperties: false
      properties:
        cumulative_losses:
          description: "Each action's total loss over the `round` \u2212 1 rounds already played, less any that\
            \ `delay` allows for."
          oneOf:
          - items:
              type: number
            minItems: 1
            type: array
          - additionalProperties:
              type: number
            minProperties: 1
            type: object
        round:
          description: The round about to be played, from 1. For `scale_free` it only numbers the draws.
          maximum: 1000000000000
          minimum: 1
          type: integer
        own_loss:
          anyOf:
          - oneOf:
            - type: number
            - items:
                type: number
              type: array
            - additionalProperties:
                type: number
              type: object
          - type: 'null'
          description: 'For `scale_free`, which needs it: your probabilities times the losses, summed over the same
            rounds.


            It is one number, or one for each action in the shape of `cumulative_losses`, over the rounds in which
            that action

            was present. It is that sum even if you drew one action.'
        available:
          anyOf:
          - items:
              oneOf:
              - type: string
              - minimum: 0
                type: integer
            type: array
          - type: 'null'
          description: 'For `scale_free`: the names, or positions, of the actions to weigh in this round. The others
            get 0.'
        seed:
          anyOf:
          - maximum: 9007199254740991
            minimum: 0
            type: integer
          - type: 'null'
          description: Also draw an action. One seed serves a whole game; games that share a seed draw in step.
        key:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Beside `seed`, such as the id of a request: each key gets a draw of its own in this round.'
        sticky:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: 'Beside `seed`: keep the action drawn from round to round, as far as the probabilities allow.
            It needs names.'
        prior:
          anyOf:
          - oneOf:
            - items:
                exclusiveMinimum: 0
                type: number
              minItems: 1
              type: array
            - additionalProperties:
                exclusiveMinimum: 0
                type: number
              minProperties: 1
              type: object
          - type: 'null'
          description: 'For `exp_weights` and `scale_free`: each action''s weight before any loss, in any units.


            It has the shape of `cumulative_losses`.'
      required:
      - cumulative_losses
      - round
      title: Game
      type: object
    Geometric:
      additionalProperties: false
      description: Each round is the last with chance 1/`mean`.
      properties:
        type:
          const: geometric
          type: string
        mean:
          description: The expected number of rounds.
          exclusiveMinimum: 1
          maximum: 1000000000000
          type: number
      required:
      - type
      - mean
      title: Geometric
      type: object
    GuaranteeReply:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        regret_bound:
          anyOf:
          - type: number
          - type: 'null'
          description: Null where no theorem applies.
        assumptions:
          description: What the bound rests on, or why there is none.
          items:
            type: string
          type: array
      required:
      - strategy
      - regret_bound
      - assumptions
      title: GuaranteeReply
      type: object
    GuaranteeRequest:
      additionalProperties: false
      description: The most regret that a strategy can have after a number of rounds, and what that rests on.
      properties:
        strategy:
          discriminator:
            mapping:
              anytime: '#/components/schemas/Anytime'
              anytime_two: '#/components/schemas/AnytimeTwo'
              ball: '#/components/schemas/Ball'
              exp_weights: '#/components/schemas/ExpWeights'
              first_order: '#/components/schemas/FirstOrder'
              fixed_share: '#/components/schemas/FixedShare'
              fpl: '#/components/schemas/Fpl'
              minimax: '#/components/schemas/Minimax'
              near_minimax: '#/components/schemas/NearMinimax'
              scale_free: '#/components/schemas/ScaleFree'
            propertyName: algorithm
          oneOf:
          - $ref: '#/components/schemas/ExpWeights'
          - $ref: '#/components/schemas/Minimax'
          - $ref: '#/components/schemas/Fpl'
          - $ref: '#/components/schemas/FirstOrder'
          - $ref: '#/components/schemas/Anytime'
          - $ref: '#/components/schemas/AnytimeTwo'
          - $ref: '#/components/schemas/NearMinimax'
          - $ref: '#/components/schemas/ScaleFree'
          - $ref: '#/components/schemas/FixedShare'
          - $ref: '#/components/schemas/Ball'
        actions:
          description: The number of actions, or for a ball the dimension.
          maximum: 1000000000000
          minimum: 1
          type: integer
        rounds:
          description: How many rounds are played.
          maximum: 1000000000000
          minimum: 1
          type: integer
        loss_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The least and the most that an action can lose in one round. Default: [0, 1]. Not for a
            ball.'
        best_loss:
          anyOf:
          - type: number
          - type: 'null'
          description: 'For `first_order`: the most that the best action loses in all. Default: the worst case.'
        prior:
          anyOf:
          - oneOf:
            - items:
                exclusiveMinimum: 0
                type: number
              minItems: 1
              type: array
            - additionalProperties:
                exclusiveMinimum: 0
                type: number
              minProperties: 1
              type: object
          - type: 'null'
          description: 'For `exp_weights` and `scale_free`: each action''s weight before any loss, in any units.'
        switches:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: 0
          description: 'For `fixed_share`: the bound is against the best sequence of actions that changes at most
            so often.'
        radius:
          anyOf:
          - maximum: 1.0e+100
            minimum: 1.0e-100
            type: number
          - type: 'null'
          description: 'For a ball: its radius. Default: 1. If this or `gradient_bound` is sent, `scale_free` plays
            in a ball.'
        gradient_bound:
          anyOf:
          - maximum: 1.0e+100
            minimum: 1.0e-100
            type: number
          - type: 'null'
          description: 'For a ball: the greatest Euclidean norm of one round''s loss vector. Default: 1.'
      required:
      - strategy
      - actions
      - rounds
      title: GuaranteeRequest
      type: object
    LastRound:
      additionalProperties: false
      description: Play each round as if it were the last. Sound for exp_weights; not for minimax, near_minimax
        or ball.
      properties:
        type:
          const: last_round
          type: string
      required:
      - type
      title: LastRound
      type: object
    LeadScore:
      properties:
        lead:
          description: How many of the table's steps the time is past the cutoff.
          type: integer
        rows:
          type: integer
        ratio:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - lead
      - rows
      - ratio
      title: LeadScore
      type: object
    Lift:
      properties:
        estimate:
          anyOf:
          - type: number
          - type: 'null'
          description: The policy's mean reward less the baseline's. Null if either has no estimate.
        low:
          type: number
        high:
          description: With `low`, a 95% interval, which holds whenever you look. The 5% is for each comparison.
          type: number
        verdict:
          description: '`unclear` while the interval holds 0. It always does if the log contradicts its probabilities
            or `floor`.'
          enum:
          - better
          - worse
          - unclear
          type: string
      required:
      - estimate
      - low
      - high
      - verdict
      title: Lift
      type: object
    LogLoss:
      additionalProperties: false
      description: "\u2212outcome \xB7 ln(forecast) \u2212 (1 \u2212 outcome) \xB7 ln(1 \u2212 forecast), for both\
        \ in [0, 1]."
      properties:
        type:
          const: log
          type: string
      required:
      - type
      title: LogLoss
      type: object
    LossObservation:
      additionalProperties: false
      properties:
        ticket:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: The `ticket` of the reply that issued this round, unchanged. Beside `forecasts` it is refused.
        played:
          anyOf:
          - oneOf:
            - items:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              minItems: 1
              type: array
            - additionalProperties:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              type: object
          - type: 'null'
          description: 'Without a ticket: the probabilities really used, if the outcome came late. What they cost
            joins the bound.'
        losses:
          description: Each expert's loss in one round. A null or a missing name is an absent expert.
          oneOf:
          - items:
              anyOf:
              - type: number
              - type: 'null'
            minItems: 1
            type: array
          - additionalProperties:
              anyOf:
              - type: number
              - type: 'null'
            type: object
      required:
      - losses
      title: LossObservation
      type: object
    Minimax:
      additionalProperties: false
      description: 'The game-theoretic optimum: for two actions, or for more if only one takes a whole loss each
        round.'
      properties:
        algorithm:
          const: minimax
          type: string
        horizon:
          anyOf:
          - discriminator:
              mapping:
                fixed: '#/components/schemas/Fixed'
                geometric: '#/components/schemas/Geometric'
                last_round: '#/components/schemas/LastRound'
                power_law: '#/components/schemas/PowerLaw'
                table: '#/components/schemas/Table'
                uniform: '#/components/schemas/Uniform'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/PowerLaw'
            - $ref: '#/components/schemas/Fixed'
            - $ref: '#/components/schemas/Geometric'
            - $ref: '#/components/schemas/Uniform'
            - $ref: '#/components/schemas/Table'
            - $ref: '#/components/schemas/LastRound'
          - type: 'null'
          description: 'The distribution of the last round. Default: type power_law, d 2.35.'
      required:
      - algorithm
      title: Minimax
      type: object
    MlPoly:
      additionalProperties: false
      description: Weights in proportion to each expert's positive regret, in any units. Strong on forecasts; no
        bound.
      properties:
        algorithm:
          const: ml_poly
          type: string
        forget:
          anyOf:
          - exclusiveMaximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: 0.0
          description: 'For a learner: the share of the past to drop before each update. Above 0 it voids any bound.'
      required:
      - algorithm
      title: MlPoly
      type: object
    NearMinimax:
      additionalProperties: false
      description: 'For any bounded losses, when you know the last round or its distribution: close to the least
        possible regret.'
      properties:
        algorithm:
          const: near_minimax
          type: string
        horizon:
          anyOf:
          - discriminator:
              mapping:
                fixed: '#/components/schemas/Fixed'
                geometric: '#/components/schemas/Geometric'
                last_round: '#/components/schemas/LastRound'
                power_law: '#/components/schemas/PowerLaw'
                table: '#/components/schemas/Table'
                uniform: '#/components/schemas/Uniform'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/PowerLaw'
            - $ref: '#/components/schemas/Fixed'
            - $ref: '#/components/schemas/Geometric'
            - $ref: '#/components/schemas/Uniform'
            - $ref: '#/components/schemas/Table'
            - $ref: '#/components/schemas/LastRound'
          - type: 'null'
          description: 'The distribution of the last round. Default: type power_law, d 2.35.'
      required:
      - algorithm
      title: NearMinimax
      type: object
    PercentageLoss:
      additionalProperties: false
      description: "|forecast \u2212 outcome| / |outcome|, for outcomes other than 0."
      properties:
        type:
          const: percentage
          type: string
      required:
      - type
      title: PercentageLoss
      type: object
    PinballLoss:
      additionalProperties: false
      description: "(forecast \u2212 outcome) \xB7 (1{outcome < forecast} \u2212 quantile), for forecasts of a quantile."
      properties:
        type:
          const: pinball
          type: string
        quantile:
          exclusiveMaximum: 1
          exclusiveMinimum: 0
          type: number
      required:
      - type
      - quantile
      title: PinballLoss
      type: object
    PointReply:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        round:
          type: integer
        point:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          description: In the shape of `cumulative_gradient`.
      required:
      - strategy
      - round
      - point
      title: PointReply
      type: object
    PointRequest:
      additionalProperties: false
      description: The point to play next in a ball, against linear losses.
      properties:
        strategy:
          discriminator:
            mapping:
              ball: '#/components/schemas/Ball'
              scale_free: '#/components/schemas/ScaleFree'
            propertyName: algorithm
          oneOf:
          - $ref: '#/components/schemas/Ball'
          - $ref: '#/components/schemas/ScaleFree'
        cumulative_gradient:
          description: "The sum of the loss vectors of the `round` \u2212 1 rounds already played."
          oneOf:
          - items:
              type: number
            minItems: 1
            type: array
          - additionalProperties:
              type: number
            minProperties: 1
            type: object
        round:
          description: The round about to be played, from 1.
          maximum: 1000000000000
          minimum: 1
          type: integer
        own_loss:
          anyOf:
          - type: number
          - type: 'null'
          description: 'For `scale_free`, which needs it: the sum over those rounds of the point played times the
            loss vector.'
        radius:
          anyOf:
          - maximum: 1.0e+100
            minimum: 1.0e-100
            type: number
          - type: 'null'
          default: 1.0
          description: The radius of the ball, which is centred on 0.
        gradient_bound:
          anyOf:
          - maximum: 1.0e+100
            minimum: 1.0e-100
            type: number
          - type: 'null'
          default: 1.0
          description: The greatest Euclidean norm of one round's loss vector. `scale_free` needs none.
      required:
      - strategy
      - cumulative_gradient
      - round
      title: PointRequest
      type: object
    PolicyValue:
      properties:
        estimate:
          anyOf:
          - type: number
          - type: 'null'
          description: The policy's mean reward for each request. Null if it would have chosen none of the logged
            actions.
        low:
          type: number
        high:
          description: With `low`, a 95% interval, which holds whenever you look.
          type: number
        effective_rows:
          description: About how many of the policy's own requests the log is worth.
          type: number
        lift:
          $ref: '#/components/schemas/Lift'
          description: With `baseline`, for every other policy.
      required:
      - estimate
      - low
      - high
      - effective_rows
      title: PolicyValue
      type: object
    PowerLaw:
      additionalProperties: false
      description: "Pr[T] \u221D T^\u2212d. It never ends, and gives regret of order \u221AT wherever the game stops."
      properties:
        type:
          const: power_law
          type: string
        d:
          anyOf:
          - exclusiveMinimum: 1.5
            maximum: 20
            type: number
          - type: 'null'
          description: The exponent. Each algorithm has its own default.
      required:
      - type
      title: PowerLaw
      type: object
    Problem:
      properties:
        status:
          type: integer
        title:
          type: string
        detail:
          description: What was wrong, and what to send instead.
          type: string
        code:
          description: Stable, for programs to branch on. Later releases may add codes.
          type: string
        errors:
          items:
            $ref: '#/components/schemas/FieldError'
          type: array
        expected_round:
          description: 'With `round_mismatch`: the round that the state expects.'
          type: integer
      required:
      - status
      - title
      - detail
      - code
      title: Problem
      type: object
    Quantile:
      properties:
        level:
          type: number
        values:
          description: Null until the row's group has a known error.
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
      required:
      - level
      - values
      title: Quantile
      type: object
    ReplayReply:
      properties:
        rounds:
          description: The number of rows.
          type: integer
        scored_rounds:
          description: The rows that have an outcome and an expert present. Totals and means cover these.
          type: integer
        results:
          description: One for each strategy, in order.
          items:
            $ref: '#/components/schemas/Result'
          type: array
        baselines:
          $ref: '#/components/schemas/Baselines'
        best_switching:
          anyOf:
          - $ref: '#/components/schemas/BestSwitching'
          - type: 'null'
          description: 'With `switches`: the best sequence of experts in hindsight, by their own losses.


            Null if no round is scored, or if so few switches cannot avoid the absent.'
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
      required:
      - rounds
      - scored_rounds
      - results
      - baselines
      - warnings
      title: ReplayReply
      type: object
    ReplayRequest:
      additionalProperties: false
      description: 'A backtest: play each strategy over past rounds, each round with what was known before it.


        Send `losses`, `rewards`, or `forecasts` with `outcomes`; or a `table` in place of any of those three.'
      properties:
        time:
          anyOf:
          - type: string
          - type: 'null'
          description: 'The column of dates or times. Default: guessed.'
        keep_order:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: Take the rows from the top, whatever their dates say.
        dates:
          anyOf:
          - enum:
            - day-first
            - month-first
            - year-first
            type: string
          - type: 'null'
          description: How to read 01/02/24, where the table leaves that open.
        decimal:
          anyOf:
          - enum:
            - point
            - comma
            type: string
          - type: 'null'
          description: The decimal mark, where the table leaves that open.
        loss:
          anyOf:
          - discriminator:
              mapping:
                absolute: '#/components/schemas/AbsoluteLoss'
                log: '#/components/schemas/LogLoss'
                percentage: '#/components/schemas/PercentageLoss'
                pinball: '#/components/schemas/PinballLoss'
                square: '#/components/schemas/SquareLoss'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/SquareLoss'
            - $ref: '#/components/schemas/AbsoluteLoss'
            - $ref: '#/components/schemas/PercentageLoss'
            - $ref: '#/components/schemas/LogLoss'
            - $ref: '#/components/schemas/PinballLoss'
          - type: 'null'
          description: 'How forecasts are scored. Default: square.'
        gradient_trick:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'Learn from the loss''s slope, which competes with the best blend and not only the best expert.


            Default: true. Only `auto`, `ml_poly`, `adahedge` and `scale_free` use it.'
        loss_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The range of one round''s loss, or reward. Default: [0, 1].


            `auto`, `ml_poly`, `adahedge` and `scale_free` need none.'
        strategies:
          items:
            discriminator:
              mapping:
                adahedge: '#/components/schemas/AdaHedge'
                anytime: '#/components/schemas/Anytime'
                anytime_two: '#/components/schemas/AnytimeTwo'
                auto: '#/components/schemas/Auto'
                exp_weights: '#/components/schemas/ExpWeights'
                first_order: '#/components/schemas/FirstOrder'
                fixed_share: '#/components/schemas/FixedShare'
                fpl: '#/components/schemas/Fpl'
                minimax: '#/components/schemas/Minimax'
                ml_poly: '#/components/schemas/MlPoly'
                near_minimax: '#/components/schemas/NearMinimax'
                scale_free: '#/components/schemas/ScaleFreeLearner'
              propertyName: algorithm
            oneOf:
            - $ref: '#/components/schemas/Auto'
            - $ref: '#/components/schemas/MlPoly'
            - $ref: '#/components/schemas/AdaHedge'
            - $ref: '#/components/schemas/ScaleFreeLearner'
            - $ref: '#/components/schemas/FixedShare'
            - $ref: '#/components/schemas/ExpWeights'
            - $ref: '#/components/schemas/Minimax'
            - $ref: '#/components/schemas/Fpl'
            - $ref: '#/components/schemas/FirstOrder'
            - $ref: '#/components/schemas/Anytime'
            - $ref: '#/components/schemas/AnytimeTwo'
            - $ref: '#/components/schemas/NearMinimax'
          maxItems: 32
          minItems: 1
          type: array
        experts:
          anyOf:
          - oneOf:
            - items:
                type: string
              type: array
            - maximum: 1000000
              minimum: 1
              type: integer
          - type: 'null'
          description: A name for each column. With names, replies hold objects.
        update_every:
          anyOf:
          - maximum: 1000000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: 1
          description: Reveal outcomes in blocks of this many rounds.
        delay:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: 0
          description: Reveal each outcome, or block, this many rounds late. What that costs joins each bound.
        switches:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          description: Also give the best sequence of experts that changes at most so often, and each regret against
            it.
        trace:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: Also give each round's probabilities, forecast and regret.
        losses:
          anyOf:
          - items:
              items:
                anyOf:
                - type: number
                - type: 'null'
              minItems: 1
              type: array
            minItems: 1
            type: array
          - type: 'null'
          description: One row a round and one column an expert. A null is an absent expert.
        rewards:
          anyOf:
          - items:
              items:
                anyOf:
                - type: number
                - type: 'null'
              minItems: 1
              type: array
            minItems: 1
            type: array
          - type: 'null'
          description: As `losses`, but more is better. Totals are of their negatives, and `loss_range` bounds the
            rewards.
        forecasts:
          anyOf:
          - items:
              items:
                anyOf:
                - type: number
                - type: 'null'
              minItems: 1
              type: array
            minItems: 1
            type: array
          - type: 'null'
          description: One row a round and one column an expert. A null is an absent expert.
        outcomes:
          anyOf:
          - items:
              anyOf:
              - type: number
              - type: 'null'
            type: array
          - type: 'null'
          description: One for each row of `forecasts`. A round whose outcome is null is not scored.
        table:
          anyOf:
          - additionalProperties:
              items: {}
              type: array
            type: object
          - type: 'null'
          description: 'Named columns, read as the command reads a file: dates set the order, and what is no expert
            is left out.


            `experts` then picks columns: by name, or with a count those named 0, 1, 2 and so on.'
        cells:
          anyOf:
          - enum:
            - losses
            - rewards
            - forecasts
            type: string
          - type: 'null'
          description: 'What the `table` holds. Default: forecasts if there are `outcomes`, and else losses.'
      required:
      - strategies
      title: ReplayRequest
      type: object
    Result:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        probabilities:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
        total_loss:
          type: number
        regret:
          type: number
        regret_bound:
          anyOf:
          - type: number
          - type: 'null'
        state:
          additionalProperties: true
          type: object
        mean_loss:
          anyOf:
          - type: number
          - type: 'null'
          description: Over the scored rounds. Null if there is none.
        pending_forecasts:
          description: The combined forecasts of the last rows, if those have no outcome yet. The state is from
            before them.
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
        switching_regret:
          anyOf:
          - type: number
          - type: 'null'
          description: 'With `switches`: `total_loss` less that of `best_switching`.'
        switching_bound:
          anyOf:
          - type: number
          - type: 'null'
          description: The proven limit on that. Above 0 switches, only `fixed_share` has one.
        trace:
          $ref: '#/components/schemas/Trace'
      required:
      - strategy
      - probabilities
      - total_loss
      - regret
      - regret_bound
      - state
      - mean_loss
      - pending_forecasts
      title: Result
      type: object
    RewardObservation:
      additionalProperties: false
      properties:
        ticket:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: The `ticket` of the reply that issued this round, unchanged. Beside `forecasts` it is refused.
        played:
          anyOf:
          - oneOf:
            - items:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              minItems: 1
              type: array
            - additionalProperties:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              type: object
          - type: 'null'
          description: 'Without a ticket: the probabilities really used, if the outcome came late. What they cost
            joins the bound.'
        rewards:
          description: 'Each expert''s reward in one round: a negated loss.'
          oneOf:
          - items:
              anyOf:
              - type: number
              - type: 'null'
            minItems: 1
            type: array
          - additionalProperties:
              anyOf:
              - type: number
              - type: 'null'
            type: object
      required:
      - rewards
      title: RewardObservation
      type: object
    Roles:
      description: The column of each role that the table has.
      properties:
        outcome:
          type: string
        series:
          items:
            type: string
          type: array
        time:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
          description: Several if the time stands in parts, such as a year and a month.
        cutoff:
          type: string
        lead:
          type: string
        level:
          type: string
        group:
          type: string
        model:
          type: string
        value:
          type: string
      required:
      - outcome
      title: Roles
      type: object
    Run:
      properties:
        round:
          description: Its first, counted from 1.
          type: integer
        name:
          type: string
        index:
          description: In place of `name`, if the experts have none.
          type: integer
      required:
      - round
      title: Run
      type: object
    ScaleFree:
      additionalProperties: false
      description: 'For real losses, in any units: it needs no horizon and no range, only your own total loss in
        `own_loss`.'
      properties:
        algorithm:
          const: scale_free
          type: string
      required:
      - algorithm
      title: ScaleFree
      type: object
    ScaleFreeLearner:
      additionalProperties: false
      description: For real losses, in any units, with no horizon and no range. Send `own_loss`, or let a learner
        keep the sums.
      properties:
        algorithm:
          const: scale_free
          type: string
        forget:
          anyOf:
          - exclusiveMaximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: 0.0
          description: 'For a learner: the share of the past to drop before each update. Above 0 it voids any bound.'
      required:
      - algorithm
      title: ScaleFreeLearner
      type: object
    Score:
      properties:
        rows:
          type: integer
        series:
          description: Those that count in `ratio`. One in which this and the plain average are both exactly right
            does not.
          type: integer
        mean_loss:
          anyOf:
          - type: number
          - type: 'null'
        wape:
          anyOf:
          - type: number
          - type: 'null'
          description: The sum of the errors' sizes, over that of the outcomes'. Null if that is 0, and with `levels`.
        bias:
          anyOf:
          - type: number
          - type: 'null'
          description: 'The same for the errors with their signs: above 0, the forecasts are too high.'
        ratio:
          anyOf:
          - type: number
          - type: 'null'
          description: 'Each series'' RMSE or mean loss over the plain average''s, and then their mean by rows.


            A series'' ratio counts as at most 10. Among ten series or more, the highest counts as no further from
            the next than

            all the rest span, and so does the lowest. Among five to nine, the highest is no further from twice
            the next.'
      required:
      - rows
      - series
      - mean_loss
      - wape
      - bias
      - ratio
      title: Score
      type: object
    Scores:
      properties:
        combined:
          $ref: '#/components/schemas/Score'
        average:
          $ref: '#/components/schemas/Score'
        median:
          $ref: '#/components/schemas/Score'
        experts:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          type: object
        by_lead:
          items:
            $ref: '#/components/schemas/LeadScore'
          type: array
        best_blend:
          anyOf:
          - $ref: '#/components/schemas/BestBlend'
          - type: 'null'
          description: 'The best fixed weights in hindsight, scaled in each row to the experts present. Square loss
            only.


            Where some are absent it is a local optimum. Where over 100 experts outnumber a series'' rows, it may
            stop short.'
        champion:
          $ref: '#/components/schemas/Champion'
        coverage:
          description: With `quantiles` or `levels`.
          items:
            $ref: '#/components/schemas/Coverage'
          type: array
      required:
      - combined
      - average
      - median
      - experts
      - by_lead
      - best_blend
      title: Scores
      type: object
    Segment:
      properties:
        probabilities:
          additionalProperties:
            type: number
          type: object
        estimates:
          additionalProperties:
            $ref: '#/components/schemas/ArmEstimate'
          type: object
      required:
      - probabilities
      - estimates
      title: Segment
      type: object
    SegmentsReply:
      properties:
        segments:
          additionalProperties:
            $ref: '#/components/schemas/Segment'
          type: object
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
      required:
      - segments
      - warnings
      title: SegmentsReply
      type: object
    SegmentsRequest:
      additionalProperties: false
      description: 'Probabilities for each segment of the traffic, such as a language or a kind of task.


        Segments learn from each other as far as their rewards agree, so a small or new one starts from what the
        rest know.'
      properties:
        strategy:
          anyOf:
          - discriminator:
              mapping:
                tracking: '#/components/schemas/Tracking'
              propertyName: algorithm
            oneOf:
            - $ref: '#/components/schemas/Tracking'
          - type: 'null'
        segments:
          additionalProperties:
            additionalProperties:
              $ref: '#/components/schemas/Arm'
            maxProperties: 10000
            minProperties: 1
            type: object
          description: The arms on offer in each. A name is the same arm in every segment, and all lists cover the
            same periods.
          maxProperties: 10000
          minProperties: 1
          type: object
        reward_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The least and the most that one pull can pay. Default: [0, 1].'
        floor:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: 0.0
          description: The least probability of any arm, in each segment.
        caps:
          anyOf:
          - additionalProperties:
              anyOf:
              - maximum: 1
                minimum: 0
                type: number
              - type: 'null'
            type: object
          - type: 'null'
          description: By an arm's name, its most probability in each segment. The excess is shared out as in /v1/bandit.
      required:
      - segments
      title: SegmentsRequest
      type: object
    SolveReply:
      properties:
        value:
          description: 'Under best play by both sides: your expected loss from this round on, less the best final
            total.'
          type: number
        probabilities:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          description: An optimal play for this round. There may be others.
      required:
      - value
      - probabilities
      title: SolveReply
      type: object
    SolveRequest:
      additionalProperties: false
      description: The exact value and an optimal play of a small game, for any finite loss space and finite horizon.
      properties:
        cumulative_losses:
          description: "Each action's total loss over the `round` \u2212 1 rounds already played.\n\nWith names,\
            \ the entries of a listed loss vector follow the names in code-point order."
          oneOf:
          - items:
              type: number
            minItems: 1
            type: array
          - additionalProperties:
              type: number
            minProperties: 1
            type: object
        round:
          description: The round about to be played, from 1.
          maximum: 1000000000000
          minimum: 1
          type: integer
        horizon:
          discriminator:
            mapping:
              fixed: '#/components/schemas/Fixed'
              table: '#/components/schemas/Table'
              uniform: '#/components/schemas/Uniform'
            propertyName: type
          oneOf:
          - $ref: '#/components/schemas/Fixed'
          - $ref: '#/components/schemas/Uniform'
          - $ref: '#/components/schemas/Table'
        loss_space:
          description: 'What the adversary may play each round: `basis` (one action loses 1), `one_winner` (all
            but one lose 1), `binary` (any loses 0 or 1), or a list of loss vectors.'
          oneOf:
          - enum:
            - basis
            - one_winner
            - binary
            type: string
          - items:
              items:
                maximum: 1
                minimum: 0
                type: number
              minItems: 1
              type: array
            minItems: 1
            type: array
      required:
      - cumulative_losses
      - round
      - horizon
      - loss_space
      title: SolveRequest
      type: object
    SquareLoss:
      additionalProperties: false
      description: "(forecast \u2212 outcome)\xB2"
      properties:
        type:
          const: square
          type: string
      required:
      - type
      title: SquareLoss
      type: object
    StepReply:
      properties:
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        probabilities:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
        total_loss:
          type: number
        regret:
          type: number
        regret_bound:
          anyOf:
          - type: number
          - type: 'null'
        state:
          additionalProperties: true
          type: object
        action_index:
          type: integer
        action_name:
          type: string
        round:
          description: The next round to be played.
          type: integer
        forecast:
          anyOf:
          - type: number
          - type: 'null'
          description: The blend of `next_forecasts`. Null without them, and once the horizon has ended.
        ticket:
          additionalProperties: true
          description: If asked for, beside `probabilities`. Store it, and send it unchanged in this round's observation.
          type: object
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
      required:
      - strategy
      - probabilities
      - total_loss
      - regret
      - regret_bound
      - state
      - round
      - forecast
      - warnings
      title: StepReply
      type: object
    StepRequest:
      additionalProperties: false
      description: 'Learn from any number of rounds, and get the weights for the next one. The caller carries the
        state.


        In order: `experts` join, the observations are learned, and `remove` applies.'
      properties:
        loss:
          anyOf:
          - discriminator:
              mapping:
                absolute: '#/components/schemas/AbsoluteLoss'
                log: '#/components/schemas/LogLoss'
                percentage: '#/components/schemas/PercentageLoss'
                pinball: '#/components/schemas/PinballLoss'
                square: '#/components/schemas/SquareLoss'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/SquareLoss'
            - $ref: '#/components/schemas/AbsoluteLoss'
            - $ref: '#/components/schemas/PercentageLoss'
            - $ref: '#/components/schemas/LogLoss'
            - $ref: '#/components/schemas/PinballLoss'
          - type: 'null'
          description: 'How forecasts are scored. Default: square.'
        gradient_trick:
          anyOf:
          - type: boolean
          - type: 'null'
          description: 'Learn from the loss''s slope, which competes with the best blend and not only the best expert.


            Default: true. Only `auto`, `ml_poly`, `adahedge` and `scale_free` use it.'
        loss_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The range of one round''s loss, or reward. Default: [0, 1].


            `auto`, `ml_poly`, `adahedge` and `scale_free` need none.'
        strategy:
          anyOf:
          - discriminator:
              mapping:
                adahedge: '#/components/schemas/AdaHedge'
                anytime: '#/components/schemas/Anytime'
                anytime_two: '#/components/schemas/AnytimeTwo'
                auto: '#/components/schemas/Auto'
                exp_weights: '#/components/schemas/ExpWeights'
                first_order: '#/components/schemas/FirstOrder'
                fixed_share: '#/components/schemas/FixedShare'
                fpl: '#/components/schemas/Fpl'
                minimax: '#/components/schemas/Minimax'
                ml_poly: '#/components/schemas/MlPoly'
                near_minimax: '#/components/schemas/NearMinimax'
                scale_free: '#/components/schemas/ScaleFreeLearner'
              propertyName: algorithm
            oneOf:
            - $ref: '#/components/schemas/Auto'
            - $ref: '#/components/schemas/MlPoly'
            - $ref: '#/components/schemas/AdaHedge'
            - $ref: '#/components/schemas/ScaleFreeLearner'
            - $ref: '#/components/schemas/FixedShare'
            - $ref: '#/components/schemas/ExpWeights'
            - $ref: '#/components/schemas/Minimax'
            - $ref: '#/components/schemas/Fpl'
            - $ref: '#/components/schemas/FirstOrder'
            - $ref: '#/components/schemas/Anytime'
            - $ref: '#/components/schemas/AnytimeTwo'
            - $ref: '#/components/schemas/NearMinimax'
          - type: 'null'
          description: Needed without a `state`. With one, every setting may be left out, and must not contradict
            it.
        state:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: The `state` of the last reply, unchanged. Leave it out to start a learner.
        feedback:
          anyOf:
          - enum:
            - losses
            - rewards
            - forecasts
            type: string
          - type: 'null'
          description: 'The kind of observation that the learner takes. Default: the kind of the first.'
        experts:
          anyOf:
          - oneOf:
            - items:
                type: string
              type: array
            - maximum: 1000000
              minimum: 1
              type: integer
          - type: 'null'
          description: Names to add, or the count of a positional learner.
        round:
          anyOf:
          - maximum: 1000000000000
            minimum: 1
            type: integer
          - type: 'null'
          description: The round of the first observation. Catches one that is sent twice or skipped.
        observations:
          anyOf:
          - items:
              oneOf:
              - $ref: '#/components/schemas/LossObservation'
              - $ref: '#/components/schemas/RewardObservation'
              - $ref: '#/components/schemas/ForecastObservation'
              - $ref: '#/components/schemas/TicketObservation'
            type: array
          - type: 'null'
        remove:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: Names to drop. One that returns starts afresh.
        next_forecasts:
          anyOf:
          - oneOf:
            - items:
                anyOf:
                - type: number
                - type: 'null'
              minItems: 1
              type: array
            - additionalProperties:
                anyOf:
                - type: number
                - type: 'null'
              type: object
          - type: 'null'
          description: The forecasts to combine for the next round. Experts without one get no weight.
        available:
          anyOf:
          - items:
              oneOf:
              - type: string
              - minimum: 0
                type: integer
            type: array
          - type: 'null'
          description: The names, or positions, of the experts to weigh in the next round.
        seed:
          anyOf:
          - maximum: 9007199254740991
            minimum: 0
            type: integer
          - type: 'null'
          description: Also draw an action for the next round, as /v1/weights does.
        key:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Beside `seed`, such as the id of a request: each key gets a draw of its own in this round.'
        ticket:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: Also give a `ticket` for the next round, with which its outcome can be sent late.
      title: StepRequest
      type: object
    Table:
      additionalProperties: false
      description: The game ends at one of the listed rounds, with a chance in proportion to its weight.
      properties:
        type:
          const: table
          type: string
        entries:
          items:
            $ref: '#/components/schemas/TableEntry'
          maxItems: 10000
          minItems: 1
          type: array
      required:
      - type
      - entries
      title: Table
      type: object
    TableEntry:
      additionalProperties: false
      properties:
        rounds:
          description: A round at which the game may end.
          maximum: 1000000000000
          minimum: 1
          type: integer
        weight:
          description: Its chance, in any units.
          minimum: 0
          type: number
      required:
      - rounds
      - weight
      title: TableEntry
      type: object
    TableReply:
      properties:
        roles:
          $ref: '#/components/schemas/Roles'
        guessed:
          description: The roles that no parameter named.
          items:
            type: string
          type: array
        series_count:
          type: integer
        experts:
          items:
            type: string
          type: array
        quantile_columns:
          description: Those of the models' own quantiles that joined the blend for their level.
          items:
            type: string
          type: array
        left_out:
          additionalProperties:
            type: string
          description: Each other column, with the reason.
          type: object
        rows_left_out:
          description: Totals, comments, and a forecast hub's rows of other kinds.
          type: integer
        notes:
          description: What was passed over, or read in a way that you should know of.
          items:
            type: string
          type: array
        scores:
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
          description: Over the rows that have an outcome. Null if none has.
        scores_by:
          additionalProperties:
            items: {}
            type: array
          description: 'If asked for, as columns: the keys, and then `model`, `rows`, `mean_loss`, `wape` and `bias`.
            The models are

            `combined`, `average` and each expert. `row` is the place among those sent of the first row with those
            keys.'
          type: object
        warnings:
          items:
            $ref: '#/components/schemas/Caution'
          type: array
        rows:
          description: 'Those with no outcome. Each has its place among the rows sent as `row`, from 0; its `series`,
            `time`, `cutoff`,

            `lead` and `level` where the table has them; and the new columns, from `combined` on.'
          items:
            additionalProperties: true
            type: object
          type: array
        columns:
          additionalProperties:
            items: {}
            type: array
          description: With `compact`.
          type: object
      required:
      - roles
      - guessed
      - series_count
      - experts
      - quantile_columns
      - left_out
      - rows_left_out
      - notes
      - scores
      - warnings
      title: TableReply
      type: object
    Thompson:
      additionalProperties: false
      description: Each arm's chance of having the largest mean, under a Beta belief. For means that stay put.
      properties:
        algorithm:
          const: thompson
          type: string
        alpha:
          anyOf:
          - maximum: 1000000000000
            minimum: 1.0e-06
            type: number
          - type: 'null'
          default: 1.0
          description: Successes that each arm is credited with before any pull.
        beta:
          anyOf:
          - maximum: 1000000000000
            minimum: 1.0e-06
            type: number
          - type: 'null'
          default: 1.0
          description: Failures that each arm is charged with before any pull.
      required:
      - algorithm
      title: Thompson
      type: object
    TicketObservation:
      additionalProperties: false
      properties:
        ticket:
          additionalProperties: true
          description: The `ticket` of a reply to `next_forecasts`, unchanged. It remembers them.
          type: object
        played:
          anyOf:
          - oneOf:
            - items:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              minItems: 1
              type: array
            - additionalProperties:
                anyOf:
                - minimum: 0
                  type: number
                - type: 'null'
              type: object
          - type: 'null'
          description: 'Without a ticket: the probabilities really used, if the outcome came late. What they cost
            joins the bound.'
        outcome:
          anyOf:
          - type: number
          - type: 'null'
          description: What happened. Null for an outcome that will never be known.
      required:
      - ticket
      - outcome
      title: TicketObservation
      type: object
    Trace:
      description: One entry a round, and null where there is none.
      properties:
        probabilities:
          items:
            anyOf:
            - items:
                type: number
              type: array
            - additionalProperties:
                type: number
              type: object
            - type: 'null'
          type: array
        forecast:
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
        regret:
          items:
            type: number
          type: array
      required:
      - probabilities
      - forecast
      - regret
      title: Trace
      type: object
    Tracking:
      additionalProperties: false
      description: Each arm's chance of having the largest mean now, if means drift and jump. Send sums by period.
      properties:
        algorithm:
          const: tracking
          type: string
      required:
      - algorithm
      title: Tracking
      type: object
    TsallisInf:
      additionalProperties: false
      description: For rewards whose means may change, or be chosen against you. It has a bound on expected regret.
      properties:
        algorithm:
          const: tsallis_inf
          type: string
      required:
      - algorithm
      title: TsallisInf
      type: object
    Uniform:
      additionalProperties: false
      description: The game ends at any round from `low` to `high`, each as likely as the others.
      properties:
        type:
          const: uniform
          type: string
        low:
          maximum: 1000000000000
          minimum: 1
          type: integer
        high:
          maximum: 1000000000000
          minimum: 1
          type: integer
      required:
      - type
      - low
      - high
      title: Uniform
      type: object
    WeightsReply:
      properties:
        action_index:
          type: integer
        action_name:
          type: string
        probabilities:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
        strategy:
          description: The strategy as sent, with every default filled in.
          properties:
            algorithm:
              type: string
          required:
          - algorithm
          type: object
        round:
          type: integer
        standard_error:
          anyOf:
          - items:
              type: number
            type: array
          - additionalProperties:
              type: number
            type: object
          description: "With `estimate`: the standard error of each probability, \u221A(variance / draws + 1 / draws\xB2\
            )."
      required:
      - probabilities
      - strategy
      - round
      title: WeightsReply
      type: object
    WeightsRequest:
      additionalProperties: false
      description: Weights for the next round, from each action's cumulative loss, with a horizon or with your own
        loss.
      properties:
        cumulative_losses:
          description: "Each action's total loss over the `round` \u2212 1 rounds already played, less any that\
            \ `delay` allows for."
          oneOf:
          - items:
              type: number
            minItems: 1
            type: array
          - additionalProperties:
              type: number
            minProperties: 1
            type: object
        round:
          description: The round about to be played, from 1. For `scale_free` it only numbers the draws.
          maximum: 1000000000000
          minimum: 1
          type: integer
        own_loss:
          anyOf:
          - oneOf:
            - type: number
            - items:
                type: number
              type: array
            - additionalProperties:
                type: number
              type: object
          - type: 'null'
          description: 'For `scale_free`, which needs it: your probabilities times the losses, summed over the same
            rounds.


            It is one number, or one for each action in the shape of `cumulative_losses`, over the rounds in which
            that action

            was present. It is that sum even if you drew one action.'
        available:
          anyOf:
          - items:
              oneOf:
              - type: string
              - minimum: 0
                type: integer
            type: array
          - type: 'null'
          description: 'For `scale_free`: the names, or positions, of the actions to weigh in this round. The others
            get 0.'
        seed:
          anyOf:
          - maximum: 9007199254740991
            minimum: 0
            type: integer
          - type: 'null'
          description: Also draw an action. One seed serves a whole game; games that share a seed draw in step.
        key:
          anyOf:
          - type: string
          - type: 'null'
          description: 'Beside `seed`, such as the id of a request: each key gets a draw of its own in this round.'
        sticky:
          anyOf:
          - type: boolean
          - type: 'null'
          default: false
          description: 'Beside `seed`: keep the action drawn from round to round, as far as the probabilities allow.
            It needs names.'
        prior:
          anyOf:
          - oneOf:
            - items:
                exclusiveMinimum: 0
                type: number
              minItems: 1
              type: array
            - additionalProperties:
                exclusiveMinimum: 0
                type: number
              minProperties: 1
              type: object
          - type: 'null'
          description: 'For `exp_weights` and `scale_free`: each action''s weight before any loss, in any units.


            It has the shape of `cumulative_losses`.'
        strategy:
          discriminator:
            mapping:
              anytime: '#/components/schemas/Anytime'
              anytime_two: '#/components/schemas/AnytimeTwo'
              exp_weights: '#/components/schemas/ExpWeights'
              first_order: '#/components/schemas/FirstOrder'
              fpl: '#/components/schemas/Fpl'
              minimax: '#/components/schemas/Minimax'
              near_minimax: '#/components/schemas/NearMinimax'
              scale_free: '#/components/schemas/ScaleFree'
            propertyName: algorithm
          oneOf:
          - $ref: '#/components/schemas/ExpWeights'
          - $ref: '#/components/schemas/Minimax'
          - $ref: '#/components/schemas/Fpl'
          - $ref: '#/components/schemas/FirstOrder'
          - $ref: '#/components/schemas/Anytime'
          - $ref: '#/components/schemas/AnytimeTwo'
          - $ref: '#/components/schemas/NearMinimax'
          - $ref: '#/components/schemas/ScaleFree'
        loss_range:
          anyOf:
          - items:
              maximum: 1.0e+150
              minimum: -1.0e+150
              type: number
            maxItems: 2
            minItems: 2
            type: array
          - type: 'null'
          description: 'The least and the most that an action can lose in one round. Default: [0, 1]. `scale_free`
            needs none.'
        estimate:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
      required:
      - cumulative_losses
      - round
      - strategy
      title: WeightsRequest
      type: object
  securitySchemes:
    bearer:
      type: http
      scheme: bearer

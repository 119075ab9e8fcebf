/* What a user's command writes: records, and reporter lines. The first byte chooses the options. */
#include "base/buffer.h"
#include "fuzz.h"
#include "task/pipe_log.h"
#include "task/pipe_records.h"

struct digest_sink {
    struct mr_sink sink;
    uint64_t digest;
};

static int digest_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct digest_sink *self = (struct digest_sink *)sink;
    self->digest = digest_batch(self->digest, batch);
    return 0;
}

static uint64_t decode(const struct mr_user_config *config, struct mr_slice bytes, size_t step)
{
    static const struct mr_sink_ops ops = {.write = digest_write};
    struct digest_sink sink = {{&ops}, 0};
    struct mr_pipe_decoder decoder = {.config = config, .sink = &sink.sink};
    struct mr_error err;
    int status = 0;
    for (size_t at = 0; at < bytes.size && status == 0; at += step) {
        size_t size = mr_min(step, bytes.size - at);
        REQUIRE(mr_buffer_append(&decoder.text, bytes.data + at, size, &err) == 0);
        status = mr_pipe_decode(&decoder, &err);
    }
    if (status == 0)
        status = mr_pipe_decode_rest(&decoder, &err);
    mr_buffer_free(&decoder.text);
    return status == 0 ? sink.digest : REFUSED;
}

static void digest_log(struct mr_user_config config, struct mr_slice bytes)
{
    struct mr_error err = {0};
    config.meter = mr_meter_new(&err);
    struct mr_pipe_log log = {.config = &config};
    REQUIRE(config.meter && mr_buffer_assign(&log.text, bytes, &err) == 0);
    if (mr_pipe_log_digest(&log, false, &err) == 0 && mr_pipe_log_digest(&log, true, &err) == 0)
        mr_pipe_log_explain(&log, &err);
    mr_buffer_free(&log.text);
    mr_meter_free(config.meter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct mr_user_config config = {
        .output_framing = MR_FRAMING_TEXT + (data[0] & 3U),
        .key_fields = data[0] >> 2 & 3,
        .output_separator = data[0] & 16 ? "::" : NULL,
        .hadoop = data[0] & 32,
    };
    struct mr_slice bytes = {data + 1, size - 1};
    REQUIRE(decode(&config, bytes, bytes.size) == decode(&config, bytes, 1 + (data[0] >> 6)));
    digest_log(config, bytes);
    return 0;
}

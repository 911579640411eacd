-- A stall says nothing about much smaller requests, so breakers need each request's size.
ALTER TABLE request ADD COLUMN prompt_chars INTEGER;
-- The guard spent this much on the provider as a fallback, which has a ceiling of its own.
ALTER TABLE request ADD COLUMN fallback_tokens INTEGER;
CREATE INDEX request_as_fallback ON request (provider, ended_ms) WHERE fallback_tokens IS NOT NULL;

-- Only a guard call has these. `provider_reason` is null too if the call shows nothing about its provider's health.
ALTER TABLE record ADD COLUMN guard_model TEXT;
ALTER TABLE record ADD COLUMN provider_reason TEXT;
ALTER TABLE record ADD COLUMN own_tokens INTEGER;
ALTER TABLE record ADD COLUMN fallback_tokens INTEGER;

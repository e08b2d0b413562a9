/* Libraries from different copies of the template must share no symbol. */
{
  global:
    portable_jax_*;
  local:
    *;
};

/** The fields of a cluster's section that guard against driving the wrong cluster, or driving it twice. */
export const safetyFields = {};
